"""The Python client of voiceid, a service that tells who is speaking.

with voiceid.Client("http://localhost:8000") as client:
    client.enroll("linda", "linda.wav")
    print(client.identify("call.wav").speaker)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from voiceid.errors import VoiceIdError

__all__ = ["AsyncClient", "Client", "VoiceIdError", "answers"]

if TYPE_CHECKING:
    from voiceid import answers
    from voiceid.async_client import AsyncClient
    from voiceid.client import Client
else:

    def __getattr__(name):
        """Imports on first use: the service needs no HTTP client, and `voiceid --help` nothing."""
        if name == "answers":
            return import_module("voiceid.answers")
        if name in __all__:
            return getattr(import_module("voiceid.client"), name)
        raise AttributeError(f"module 'voiceid' has no attribute {name!r}")

    def __dir__():
        return __all__
