"""The one error that the client raises for a call that fails."""

from typing import Any


class VoiceIdError(Exception):
    """`code` is stable, for programs. `detail` tells people the cause and the remedy.

    `status` is the HTTP status, or the nearest one if the client itself found the fault.
    `problem` is the API's whole problem document, with members such as `id`, `field` and `file`.
    """

    def __init__(self, code: str, status: int, detail: str, **more: Any) -> None:
        super().__init__(code, status, detail)
        self.code = code
        self.status = status
        self.detail = detail
        self.problem: dict[str, Any] = {"code": code, "status": status, "detail": detail, **more}

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"
