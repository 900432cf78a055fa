"""What a route works with."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Request
from starlette.requests import HTTPConnection

from app.api.gate import Gate
from app.api.work import Places, WorkQueue
from app.services.container import Services
from app.services.keys.access import Caller, Role


@dataclass(frozen=True)
class Backend:
    """What all requests share."""

    services: Services
    queue: WorkQueue
    gate: Gate
    timelines: Places
    streams: Places


def backend_of(connection: HTTPConnection) -> Backend:
    backend: Backend = connection.app.state.backend
    return backend


@dataclass(frozen=True)
class Call:
    """One request, by a caller who has the route's role."""

    request: Request
    caller: Caller
    services: Services
    queue: WorkQueue


def _needs(role: Role) -> Callable[[Request], Coroutine[Any, Any, Call]]:
    async def call(request: Request) -> Call:
        request.user.require_role(role)
        backend = backend_of(request)
        return Call(request, request.user, backend.services, backend.queue)

    return call


IdentifyCall = Annotated[Call, Depends(_needs(Role.IDENTIFY))]
EnrollCall = Annotated[Call, Depends(_needs(Role.ENROLL))]
AdminCall = Annotated[Call, Depends(_needs(Role.ADMIN))]
