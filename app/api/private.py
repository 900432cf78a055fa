"""Serves the application to one program: on loopback, and only to a key that nobody else has."""

import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send


@contextmanager
def private_server(app: ASGIApp) -> Iterator[tuple[str, str]]:
    """Yields the URL and the key."""
    key = secrets.token_urlsafe()

    async def keyed(scope: Scope, receive: Receive, send: Send) -> None:
        given = dict(scope.get("headers", ())).get(b"authorization", b"")
        allowed = scope["type"] == "lifespan" or secrets.compare_digest(
            given, f"Bearer {key}".encode()
        )
        await (app if allowed else Response(status_code=401))(scope, receive, send)

    config = uvicorn.Config(
        keyed, log_config=None, lifespan="on", ws_ping_timeout=None, timeout_graceful_shutdown=1
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield url, key
        finally:
            server.should_exit = True
            thread.join()
