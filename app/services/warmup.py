"""Loads what the first request would otherwise wait for."""

from app.audio.decoding import decode
from app.audio.selection import Selection
from app.models.voices import SAMPLE_CLIPS
from app.scoring.query import Query
from app.services.container import Services
from app.services.validation import DEFAULT_COLLECTION

OPENING = Selection(ranges=((0, 3),))


def warm_up(services: Services) -> None:
    """Search the default collection for a shipped clip, unseen by the metrics."""
    recognizer = services.registry.get()
    live = services.galleries.live(DEFAULT_COLLECTION, recognizer)
    live.catch_up()
    with SAMPLE_CLIPS[0].open("rb") as clip:
        query = Query.of(recognizer.engine, decode(clip, OPENING))
    query.in_band(query.band)
    live.gallery.search(query, 1)
    live.request_rebuild()  # of what an upgrade made stale, in the background
