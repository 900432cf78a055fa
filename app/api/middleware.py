"""What happens around every request: its id, the key check, errors, the log and the metrics."""

import asyncio
import logging
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from http import HTTPMethod
from uuid import uuid4

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api import problems
from app.api.authentication import Authenticator
from app.services.metrics import Metrics

PUBLIC_PATH = re.compile(r"/(health|docs|openapi\.json|favicon\.ico|(console|docs)/.*)?")
SAFE_REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
AUTHENTICATION_THREADS = 40  # a database that hangs must fail its callers side by side

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
log = logging.getLogger("app.requests")


class RequestLogMiddleware:
    """Logs the route's pattern, never the path or the query, which can hold names."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 0
        given = Headers(scope=scope).get("x-request-id", "")
        own_id = given if SAFE_REQUEST_ID.fullmatch(given) else uuid4().hex
        request_id.set(own_id)

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", own_id.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        try:
            return await self._app(scope, receive, stamped)
        finally:
            seconds = time.perf_counter() - started
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.requests.labels(method, route, status).observe(seconds)
            level = logging.DEBUG if route == "/health" and status == 200 else logging.INFO
            fields = {"method": method, "route": route, "status": status}
            log.log(level, "request", extra={"fields": fields | {"ms": round(seconds * 1e3, 1)}})


class AuthenticationMiddleware:
    """Lets only known callers past the public pages, before any of the body is read.

    A WebSocket sends its key in its first message, so its route authenticates by itself.
    """

    def __init__(self, app: ASGIApp, authenticator: Authenticator) -> None:
        self._app = app
        self._authenticator = authenticator
        self._pool = ThreadPoolExecutor(AUTHENTICATION_THREADS, thread_name_prefix="authentication")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            if not PUBLIC_PATH.fullmatch(scope["path"]):
                scope["user"] = await asyncio.get_running_loop().run_in_executor(
                    self._pool, self._authenticator.admit, HTTPConnection(scope)
                )
            return await self._app(scope, receive, send)
        except Exception as exception:
            return await problems.respond(exception)(scope, receive, send)
