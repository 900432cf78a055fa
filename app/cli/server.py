"""Runs the application under uvicorn, in one process or several."""

import gc
import logging
import os
import signal
import socket
import sys
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from app.api.connections import HttpConnection, SocketConnection
from app.api.logs import configure_logging
from app.cli.local import build_app, load_settings
from app.errors import AppError, Problem
from app.services.container import Services
from app.services.metrics import SHARED_FOLDER_VARIABLE
from app.services.warmup import warm_up
from app.settings import Settings

UVICORN_OPTIONS: dict[str, Any] = {
    "log_config": None,
    "access_log": False,  # paths and queries can hold names
    "proxy_headers": False,  # or a header could pass a caller off as this machine
    "server_header": False,
    "lifespan": "on",
    "http": HttpConnection,
    "ws": SocketConnection,
    "ws_ping_timeout": None,  # a pong waits behind a fast client's audio; idle streams are closed
    "timeout_keep_alive": 75,  # longer than a proxy's, so that the proxy is the one to close
    "timeout_graceful_shutdown": 25,
    "timeout_worker_healthcheck": 60,  # a busy machine is slow to start a worker
}
PROMPT_COLLECTION = 700  # new objects, as is usual: a refused request's garbage holds its audio

log = logging.getLogger(__name__)


def run_server(settings: Settings, host: str, port: int, workers: int) -> None:
    configure_logging(settings.log_level)
    # uvicorn raises the signal again once it has shut down gracefully.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(0))
    if workers == 1:
        _run_alone(settings, host, port)
    else:
        _run_workers(settings, host, port, workers)


def _run_alone(settings: Settings, host: str, port: int) -> None:
    app = build_app(settings, preload=[None])
    services: Services = app.state.services
    with ExitStack() as on_fault:
        on_fault.enter_context(services)
        engine = _default_engine(services)
        listener = on_fault.enter_context(_listen(host, port))
        _settle(services)
        on_fault.pop_all()
    _announce(settings, listener, engine, workers=1)
    uvicorn.Server(uvicorn.Config(app, **UVICORN_OPTIONS)).run([listener])


def _run_workers(settings: Settings, host: str, port: int, workers: int) -> None:
    with Services(settings) as services:  # migrates, and meets any fault before the workers do
        engine = _default_engine(services)
    with _listen(host, port) as listener, TemporaryDirectory(prefix="voiceid-metrics-") as shared:
        os.environ[SHARED_FOLDER_VARIABLE] = shared
        os.environ["VOICEID_THREADS"] = str(
            settings.threads or settings.batch_threads // workers + 1
        )
        _announce(settings, listener, engine, workers)
        config = uvicorn.Config(
            f"{__name__}:create_worker", factory=True, workers=workers, **UVICORN_OPTIONS
        )
        Multiprocess(config, sockets=[listener]).run()


def create_worker() -> FastAPI:
    settings = load_settings()
    configure_logging(settings.log_level)
    app = build_app(settings, preload=[None])
    _settle(app.state.services)
    return app


def _settle(services: Services) -> None:
    warm_up(services)
    gc.freeze()  # what is loaded stays, so no request need wait while it is searched for garbage
    gc.set_threshold(PROMPT_COLLECTION)


def _default_engine(services: Services) -> str:
    try:
        return services.registry.get().engine.name
    except AppError as error:
        setting = "VOICEID_ENGINE: " if services.settings.engine else ""
        raise AppError(Problem.CANNOT_START, f"{setting}{error.detail}") from None


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise AppError(
            Problem.CANNOT_START,
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host.",
        ) from None


def _announce(settings: Settings, listener: socket.socket, engine: str, workers: int) -> None:
    host, port = listener.getsockname()[:2]
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    log.info("Serving on %s", url, extra={"fields": {"engine": engine, "workers": workers}})
    if engine == "compact" and not settings.engine:
        log.warning("Using compact. For better accuracy, run `voiceid models pull campplus`.")
