"""A client of the server at --url, or of the local data."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING

import voiceid
from app.cli.local import build_app, load_settings
from app.cli.output import note

if TYPE_CHECKING:
    from httpx2 import AsyncBaseTransport


@contextmanager
def connect(
    url: str | None,
    key: str | None,
    collection: str | None = None,
    *,
    streaming: bool = False,
    working: bool = False,
    preload: Iterable[str | None] = (),
) -> Iterator[voiceid.Client]:
    """`streaming` lets a local answer arrive in parts, which takes a socket and a slower start.

    `working` has the local data's queued recordings worked on meanwhile. `preload` names the
    engines that the command will need.
    """
    note_once = lru_cache(maxsize=1)(note)
    with ExitStack() as stack:
        transport = None
        if not url:
            url, key, transport = _serve_here(stack, streaming, working, preload)
        yield stack.enter_context(
            voiceid.Client(
                url,
                key,
                collection=collection or "default",
                on_retry=lambda error: note_once(_reason_to_wait(error)),
                transport=transport,
            )
        )


def _serve_here(
    stack: ExitStack, streaming: bool, working: bool, preload: Iterable[str | None]
) -> tuple[str, str | None, AsyncBaseTransport]:
    import httpx2
    from anyio.from_thread import start_blocking_portal

    from app.services.keys.access import COMMAND_LINE

    settings = load_settings()
    on_all_cores = settings.model_copy(update={"recording_threads": settings.batch_threads})
    app = build_app(on_all_cores, preload, trusted=COMMAND_LINE, jobs=working)
    if streaming:
        from app.api.private import private_server

        return *stack.enter_context(private_server(app)), httpx2.AsyncHTTPTransport()
    portal = stack.enter_context(start_blocking_portal())
    stack.enter_context(portal.wrap_async_context_manager(app.router.lifespan_context(app)))
    return "http://localhost", None, httpx2.ASGITransport(app)


def _reason_to_wait(error: voiceid.VoiceIdError) -> str:
    if "total" in error.problem:
        return "Building voiceprints: {done} of {total}.".format_map(error.problem)
    return f"{error.problem.get('title', 'The server is busy')}. Waiting."
