"""Builds the application from its settings."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from threadpoolctl import threadpool_limits

from app.adapters import twilio
from app.api import openapi, problems
from app.api.authentication import Authenticator
from app.api.middleware import AuthenticationMiddleware, RequestLogMiddleware
from app.api.routes import (
    collections,
    console,
    opt_outs,
    recognition,
    recordings,
    service,
    speakers,
    stream,
    timeline,
    voices,
)
from app.scoring.registry import Registry
from app.services.container import Services
from app.services.keys.access import Caller
from app.settings import Settings

RECOGNITION = recognition, timeline, stream, twilio
ROUTES = *RECOGNITION, speakers, opt_outs, recordings, voices, collections, service, console


def create_app(
    settings: Settings,
    registry: Registry | None = None,
    *,
    trusted: Caller | None = None,
    jobs: bool = True,
) -> FastAPI:
    """Opens the database. With `trusted`, every request is that caller's and needs no key.

    Without `jobs` it takes on no recordings or upkeep, as suits a short command.
    """
    services = Services(settings, registry)
    threadpool_limits(1)  # `Cores` shares the cores out

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        with services:
            if jobs:
                services.start_jobs(settings.recording_threads)
            yield

    app = FastAPIOffline(
        title="voiceid",
        version=version("voiceid"),
        description=openapi.DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        static_url="/docs/assets",
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: _as_problem, RequestValidationError: _as_problem},
    )
    app.state.services = services
    app.state.authenticator = Authenticator(services.keys, settings.cors_origins, trusted)
    for routes in ROUTES:
        app.include_router(routes.router)
    openapi.complete_schema(app)

    app.add_middleware(AuthenticationMiddleware, authenticator=app.state.authenticator)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Location", "Retry-After", "X-Request-ID"],
        )
    app.add_middleware(RequestLogMiddleware, metrics=services.metrics)
    return app


async def _as_problem(_request: Request, exception: Exception) -> Response:
    return problems.respond(exception)
