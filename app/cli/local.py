"""This machine's settings and data."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from app.errors import AppError, Problem

if TYPE_CHECKING:
    from fastapi import FastAPI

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


def build_app(settings: Settings, preload: Iterable[str | None] = (), **options: Any) -> FastAPI:
    """The engines to `preload`, with None for the default, load while the rest is imported."""
    from app.scoring.registry import Registry

    registry = Registry(settings.models_dir, settings.engine)
    for engine in preload:
        registry.preload(engine)
    from app.main import create_app

    return create_app(settings, registry, **options)


def open_services(*, create: bool = True) -> Services:
    """Use it in a `with` block. Without `create`, a mistyped location is refused."""
    settings = load_settings()
    from app.services.container import Services

    return Services(settings, create=create)
