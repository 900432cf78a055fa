"""A service of the caller's own, in a child process.

It is not run in this process, where its packages `app` and `migrations` could be the caller's.
"""

import asyncio
import json
import os
import subprocess
import sys
import weakref
from contextlib import suppress
from importlib.util import find_spec

import httpx2

from voiceid.errors import VoiceIdError

SERVICE_PACKAGE = "voiceid_service"
STOP_SECONDS = 10


class LocalService(httpx2.AsyncHTTPTransport):
    """Runs until it is closed or collected, or this process ends in whatever way."""

    def __init__(self, data_dir: str | os.PathLike[str] | None) -> None:
        if not find_spec(SERVICE_PACKAGE):
            raise VoiceIdError(
                "cannot_start",
                503,
                "local() needs the service, and only its client is installed. Install the whole "
                "of voiceid (`pip install .` in its checkout), or give Client a server's URL.",
            )
        # No socket is kept, so that none is shared with another event loop or a forked child.
        super().__init__(trust_env=False, limits=httpx2.Limits(max_keepalive_connections=0))
        settings = {} if data_dir is None else {"VOICEID_DATA_DIR": os.fspath(data_dir)}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", SERVICE_PACKAGE, "serve-parent"],
            env=os.environ | settings,
            stdin=subprocess.PIPE,  # the service stops when this closes, as it does in a kill
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C in a notebook or a REPL is for the call, not for it
        )
        self._stop = weakref.finalize(self, _stop, self._process)
        assert self._process.stdout
        line = self._process.stdout.readline()
        greeting = json.loads(line) if line else {}
        if "url" not in greeting:
            self._stop()
            detail = greeting.get("detail", "The service did not start. Its error is on stderr.")
            raise VoiceIdError("cannot_start", 503, detail)
        self.url: str = greeting["url"]
        self.key: str = greeting["key"]

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if self._process.poll():  # anyone may have taken its port since
            raise httpx2.ConnectError(f"the local service ended with {self._process.returncode}")
        return await super().handle_async_request(request)

    async def aclose(self) -> None:
        await super().aclose()
        await asyncio.to_thread(self._stop)


def _stop(process: subprocess.Popen[bytes]) -> None:
    with process, suppress(subprocess.TimeoutExpired):
        try:
            process.terminate()
            process.wait(STOP_SECONDS)
        finally:
            process.kill()
