"""What an endpoint works with."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated

from anyio import CancelScope
from fastapi import Depends, Request
from starlette.requests import ClientDisconnect

from app.services.container import Services
from app.services.keys.access import Caller, Role


@dataclass(frozen=True)
class RequestContext:
    request: Request
    caller: Caller
    services: Services

    async def search[**P, T](self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run work that only reads the database."""
        return await self.while_connected(self.services.search_queue.run(work, *args, **kwargs))

    async def write[**P, T](self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run work that may have to wait for the database's write lock."""
        return await self.while_connected(self.services.write_queue.run(work, *args, **kwargs))

    async def while_connected[T](self, work: Awaitable[T]) -> T:
        """Cancel the work if the client hangs up."""

        async def watch() -> None:
            while (await self.request.receive())["type"] != "http.disconnect":
                pass
            scope.cancel()

        with CancelScope() as scope:
            watcher = asyncio.create_task(watch())
            try:
                return await work
            finally:
                watcher.cancel()
        raise ClientDisconnect


@dataclass(frozen=True)
class RequireRole:
    role: Role

    async def __call__(self, request: Request) -> RequestContext:
        request.user.require_role(self.role)  # also for a router that forgot its `Route`
        return RequestContext(request, request.user, request.app.state.services)


IdentifyContext = Annotated[RequestContext, Depends(RequireRole(Role.IDENTIFY))]
EnrollContext = Annotated[RequestContext, Depends(RequireRole(Role.ENROLL))]
AdminContext = Annotated[RequestContext, Depends(RequireRole(Role.ADMIN))]
