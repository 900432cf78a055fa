"""The state of the service itself."""

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from app.api.context import AdminContext, IdentifyContext
from app.api.openapi import refusals
from app.api.problems import documented
from app.api.routing import Route
from app.errors import Problem
from voiceid.answers import EngineList, Health

router = APIRouter(tags=["Service"], route_class=Route)


@router.get("/engines", responses=refusals())
def list_engines(context: IdentifyContext) -> EngineList:
    """List the engines, and say which is the default."""
    return context.services.models.engines()


@router.get(
    "/health", responses=documented([Problem.INVALID_REQUEST, Problem.DATABASE_UNAVAILABLE])
)
def health(request: Request) -> Health:
    """Check that the service and its database are up. Needs no key."""
    request.app.state.services.check_database()
    return Health(status="ok")


@router.get("/metrics", response_class=PlainTextResponse, responses=refusals())
def metrics(context: AdminContext) -> PlainTextResponse:
    """Prometheus metrics, with the time spent in each stage."""
    context.caller.require_all_collections()
    return PlainTextResponse(context.services.metrics.render(), media_type=CONTENT_TYPE_LATEST)
