"""Audits each verification, and limits those that fail. The audit trail is the count."""

import math
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from app.errors import AppError, Problem
from app.services.keys.access import Caller
from app.storage import collections, events
from app.storage.database import Database

WINDOW = timedelta(hours=1)


def require_attempts_left(connection: Connection, collection: str, speaker_id: str) -> None:
    if not (limit := collections.policies_of(connection, collection).max_failed_verifications):
        return
    now = datetime.now(UTC)
    failures = events.failures_since(connection, speaker_id, now - WINDOW)
    if len(failures) >= limit:
        seconds = math.ceil((failures[-limit] + WINDOW - now).total_seconds())
        raise AppError(
            Problem.TOO_MANY_FAILURES,
            f"{limit} verifications of this speaker have failed within an hour "
            f"(`max_failed_verifications`). Try again in {seconds} s.",
            retry_after=seconds,
        )


def record_verification(
    database: Database, caller: Caller, collection: str, speaker_id: str, *, passed: bool
) -> None:
    """Call it before telling the outcome: of attempts that race, those past the limit get none."""
    with database.write(use_reserve=True) as connection:
        require_attempts_left(connection, collection, speaker_id)
        action: events.Action = "verification_passed" if passed else "verification_failed"
        events.record(connection, caller.actor, action, collection, speaker_id)
