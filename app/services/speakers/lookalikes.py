"""Whom else a new sample sounds like: someone enrolled already, or someone on a watchlist."""

from collections.abc import Sequence

from app.engines.base import Engine
from app.engines.neural.engine import NeuralEngine
from app.engines.pieces import evenly_spaced, speech_pieces
from app.errors import AppError, Problem
from app.scoring.query import Query
from app.services.keys.access import Caller
from app.services.recognition.service import RecognitionService, Scope
from app.services.speakers.samples import NewSample
from app.services.speakers.voiceprints import VoiceprintBuilder
from voiceid.answers import Advice

DUPLICATE_FALSE_MATCH_RATE = 0.002
QUERY_SECONDS, QUERY_PIECES = 5, 3


def query_of(engine: Engine, builder: VoiceprintBuilder, new: Sequence[NewSample]) -> Query:
    longest = max(new, key=lambda sample: sample.recording.speech_seconds)
    if isinstance(engine, NeuralEngine):
        (embeddings,) = builder.embeddings(engine, [longest.stored]).values()
        return embeddings.at_most(QUERY_PIECES).query()
    (piece,) = evenly_spaced(speech_pieces(longest.recording, QUERY_SECONDS), 1)
    return Query.of(engine, piece)


def duplicate_advice(recognition: RecognitionService, scope: Scope, query: Query) -> list[Advice]:
    """Not stored, since it names another speaker, who may be erased later."""
    live = recognition.galleries.live(scope.collection, scope.recognizer)
    live.catch_up()
    if not (match := live.gallery.search(query, 1).speaker(DUPLICATE_FALSE_MATCH_RATE)):
        return []
    message = (
        f"This voice matches {match.name}, who is already enrolled. If they are one person, "
        "merge the two speakers."
    )
    return [Advice(code="already_enrolled", message=message, speaker_id=match.id)]


def require_off_watchlist(
    recognition: RecognitionService,
    caller: Caller,
    watchlist: str | None,
    engine: str | None,
    query: Query,
) -> None:
    if not watchlist:
        return
    scope = recognition.scope(caller, collection=watchlist, engine=engine)
    if match := recognition.search(scope, query, 1).speaker:
        raise AppError(
            Problem.ON_WATCHLIST,
            f"This voice matches the speaker {match.id} of the watchlist, so nothing was stored.",
            field="watchlist",
            id=match.id,
        )
