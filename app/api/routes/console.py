"""The web console's files, and what it needs to know about its user."""

import mimetypes
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

from app.api.context import IdentifyContext
from app.api.openapi import refusals
from app.api.routing import Route
from voiceid.answers import Access

router = APIRouter(tags=["Service"], route_class=Route)

# Python's own table overrules the system's, for /docs' assets too: Windows' registry can call
# `.js` plain text, and a browser then refuses to run it.
for suffix, media_type in mimetypes.MimeTypes().types_map[True].items():
    mimetypes.add_type(media_type, suffix)

FILES = StaticFiles(directory=Path(__file__).parents[2] / "console")
POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "media-src blob:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # no string can become markup
)
HEADERS = {
    "Content-Security-Policy": "; ".join(POLICY),
    "Cache-Control": "no-cache",  # an upgrade must not mix old and new modules
}


@router.get("/access", responses=refusals())
async def get_access(context: IdentifyContext) -> Access:
    """Say what your key may do."""
    return Access(role=context.caller.role.value, collections=sorted(context.caller.collections))


@router.get("/", include_in_schema=False)
async def console_page(request: Request) -> Response:
    return await console_file(request, "index.html")


@router.get("/console/{path:path}", include_in_schema=False)
async def console_file(request: Request, path: str) -> Response:
    response = await FILES.get_response(path, request.scope)
    response.headers.update(HEADERS)
    return response
