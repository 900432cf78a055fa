"""This machine's settings and data."""

from typing import TYPE_CHECKING

from app.errors import AppError, Problem

if TYPE_CHECKING:
    from app.services.container import Services
    from app.settings import Settings


def load_settings() -> Settings:
    from pydantic import ValidationError

    from app.settings import Settings

    try:
        return Settings()
    except ValidationError as error:
        faults = (f"VOICEID_{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors())
        raise AppError(Problem.INVALID_SETTING, " ".join(faults)) from None


def open_services(*, create: bool = True) -> Services:
    """Use it in a `with` block. Without `create`, a mistyped location is refused."""
    settings = load_settings()
    from app.services.container import Services

    return Services(settings, create=create)
