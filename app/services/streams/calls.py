"""The stored verdicts on calls, which any replica can read."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from app.errors import AppError, Problem
from app.services.collections.lookup import find_collection
from app.services.keys.access import Caller
from app.storage import calls, speakers
from app.storage.database import Database
from voiceid.answers import Call, Candidate


@dataclass(frozen=True)
class CallService:
    database: Database

    def save(self, call_id: str, collection: str, call: Call) -> None:
        with self.database.write() as connection:
            find_collection(connection, collection)
            calls.save(connection, call_id, collection, call)

    def get(self, caller: Caller, call_id: str) -> Call:
        with self.database.read() as connection:
            found = calls.with_id(connection, call_id) if call_id.isprintable() else []
            stored = next((call for collection, call in found if caller.sees(collection)), None)
            if stored is None:
                raise AppError(
                    Problem.CALL_NOT_FOUND,
                    "No call has this id. Its stream may not have started, or was refused, as the "
                    "log would say. Verdicts expire after a day.",
                )
            named = {
                key: _named(connection, caller, stored[key]) for key in ("speaker", "watchlist")
            }
        was_erased = stored["speaker"] and not named["speaker"]
        return Call(**stored | named | ({"verdict": "not_enrolled"} if was_erased else {}))


def _named(
    connection: Connection, caller: Caller, match: dict[str, Any] | None
) -> Candidate | None:
    if match and (speaker := speakers.get(connection, match["id"])):
        return Candidate(**match, name=speaker.name) if caller.sees(speaker.collection) else None
    return None
