"""What every route does before FastAPI reads the body. Use `APIRouter(route_class=Route)`."""

from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from functools import cached_property
from typing import Any, get_args

from fastapi import Request, Response, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders
from starlette.types import Receive, Scope, Send

from app.api.context import RequireRole
from app.api.fields import Fields, check_fields
from app.api.request import BoundedRequest, ByteLimit, text_limit
from app.errors import AppError, Problem
from app.services.container import Services
from app.services.keys.access import Role
from app.settings import Settings


class Route(APIRoute):
    """Checks the caller's role, bounds the body, and refuses fields that would go unused."""

    def upload_limit(self, settings: Settings) -> ByteLimit:
        return ByteLimit(settings.max_upload_bytes, "VOICEID_MAX_UPLOAD_BYTES")

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        """What is put on `request.state.cleanup` lasts until the answer has been sent."""
        with ExitStack() as cleanup:
            scope.setdefault("state", {})["cleanup"] = cleanup
            await super().handle(scope, receive, send)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def checked(request: Request) -> Response:
            return await handler(await self.admit(request))

        return checked if self.include_in_schema else handler  # links to a page carry anything

    async def admit(self, request: Request) -> Request:
        services: Services = request.app.state.services
        if self._role:
            request.user.require_role(self._role)
        if self.body_field and isinstance(self.body_field.field_info, params.Form):
            searches = self._role is Role.IDENTIFY
            (services.search_queue if searches else services.write_queue).require_room()
            return BoundedRequest(request, self._body_model, self.upload_limit(services.settings))

        check_fields(request.query_params.multi_items(), self._query_fields, " in its query")
        bounded = BoundedRequest(request, self._body_model, text_limit(services.settings))
        if self.body_field:  # `curl -d` labels JSON as a form
            MutableHeaders(scope=bounded.scope)["content-type"] = "application/json"
        elif (await bounded.body()).strip() not in (b"", b"{}"):
            raise AppError(Problem.INVALID_REQUEST, "This call takes no body. Leave it out.")
        return bounded

    @cached_property
    def _role(self) -> Role | None:
        calls = (dependency.call for dependency in self.dependant.dependencies)
        return next((call.role for call in calls if isinstance(call, RequireRole)), None)

    @cached_property
    def _query_fields(self) -> Fields:
        fields = {field.alias: field.field_info for field in get_flat_params(self.dependant)}
        return {name: field for name, field in fields.items() if isinstance(field, params.Query)}

    @cached_property
    def _body_model(self) -> Any:
        annotation = self.body_field and self.body_field.field_info.annotation
        return next(iter(get_args(annotation)), annotation)  # the model of `Model | None`
