"""The state of the service itself."""

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from app.api.context import AdminCall, IdentifyCall, backend_of
from app.api.openapi import plain_call
from app.api.problems import documented
from app.errors import Problem
from voiceid.answers import EngineList, Health

router = APIRouter(tags=["Service"])


@router.get("/engines", **plain_call())
def list_engines(call: IdentifyCall) -> EngineList:
    """List the engines, and say which is the default."""
    return call.services.models.engines()


@router.get("/health", responses=documented([Problem.DATABASE_UNAVAILABLE]))
def health(request: Request) -> Health:
    """Check that the service and its database are up. Needs no key."""
    backend_of(request).services.check_database()
    return Health(status="ok")


@router.get("/metrics", response_class=PlainTextResponse, **plain_call())
def metrics(call: AdminCall) -> PlainTextResponse:
    """Prometheus metrics, with the time spent in each stage."""
    call.caller.require_all_collections()
    return PlainTextResponse(call.services.metrics.render(), media_type=CONTENT_TYPE_LATEST)
