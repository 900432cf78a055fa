"""Consent to be enrolled, and opting out of it."""

from dataclasses import dataclass
from datetime import UTC, datetime

from app.errors import AppError, Problem
from app.services.collections.lookup import find_collection
from app.services.keys.access import Caller
from app.services.speakers.erasure import erase_speakers
from app.services.validation import TextValidator
from app.storage import events, opt_outs, speakers
from app.storage.database import Database
from voiceid.answers import Consent, Policies


def consent_from(text: str | None, earlier: Consent | None, policies: Policies) -> Consent | None:
    """What is given now, or else what was given before."""
    if text and text.strip():
        return Consent(text=text.strip(), recorded_at=datetime.now(UTC))
    if policies.require_consent and not earlier:
        raise AppError(
            Problem.CONSENT_REQUIRED,
            "This collection requires consent. Say in `consent` how the person gave it.",
            field="consent",
        )
    return earlier


@dataclass(frozen=True)
class OptOutService:
    database: Database
    validator: TextValidator

    def add(self, caller: Caller, name: str, collection: str) -> None:
        """The name need not be enrolled."""
        name, collection = self.validator.name(name), self.validator.collection(collection)
        caller.require_collection(collection)
        with self.database.erase() as connection:
            find_collection(connection, collection)
            ids = speakers.lookalikes(connection, collection, name)
            opt_outs.add(connection, collection, name)
            opted_out = dict.fromkeys(ids or [""], collection)
            events.record_each(connection, caller.actor, "opted_out", opted_out)
            erase_speakers(connection, caller.actor, collection, *ids)

    def lift(self, caller: Caller, name: str, collection: str) -> None:
        name, collection = self.validator.name(name), self.validator.collection(collection)
        caller.require_collection(collection)
        with self.database.erase() as connection:
            find_collection(connection, collection)
            if not opt_outs.remove(connection, collection, name):
                raise AppError(
                    Problem.OPT_OUT_NOT_FOUND,
                    "Nobody of this name has opted out of the collection. Check the spelling.",
                    field="name",
                )
            events.record(connection, caller.actor, "opt_out_lifted", collection, "")
