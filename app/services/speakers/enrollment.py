"""Enrolling speakers and changing their samples. Each change is one transaction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from app.engines.pieces import evenly_spaced, speech_pieces
from app.errors import AppError, Problem
from app.scoring.query import Query
from app.scoring.registry import Recognizer, Registry
from app.scoring.similarity import Similarity
from app.scoring.voiceprints import Profile, Unusable
from app.services.collections.service import ensure_collection, require_usable_name
from app.services.intake import Intake, Upload
from app.services.keys.access import Caller
from app.services.metrics import Metrics
from app.services.recognition.galleries import Galleries
from app.services.speakers.advice import describe
from app.services.speakers.profiles import ProfileBuilder
from app.services.speakers.samples import (
    NewSample,
    flag_odd_ones,
    prepare_samples,
    require_same_voice,
)
from app.services.speakers.service import find_speaker, require_free_name
from app.services.validation import TextValidator
from app.storage import events, speakers, voiceprints
from app.storage.database import Database
from app.storage.speakers import FlacSource, StoredSample, StoredSpeaker, in_order
from voiceid.answers import Advice, Speaker

TWIN_FALSE_MATCH_RATE = 0.002
TWIN_SECONDS = 5

Samples = tuple[StoredSample, ...]


@dataclass(frozen=True)
class EnrollmentService:
    database: Database
    registry: Registry
    galleries: Galleries
    profiles: ProfileBuilder
    intake: Intake
    validator: TextValidator
    metrics: Metrics
    max_samples: int

    def enroll(
        self,
        caller: Caller,
        uploads: Sequence[Upload],
        *,
        name: str,
        collection: str,
        metadata: dict[str, Any],
        engine: str | None = None,
        force: bool = False,
    ) -> Speaker:
        speaker = StoredSpeaker(
            id=str(uuid4()),
            collection=self.validator.collection(collection),
            name=self.validator.name(name),
            metadata=self.validator.metadata(metadata),
            created_at=datetime.now(UTC),
            samples=(),
        )
        caller.require_collection(speaker.collection)
        recognizer = self.registry.get(engine)
        self._require_room(len(uploads))
        with self.database.read() as connection:
            require_usable_name(connection, caller, speaker.collection)
            require_free_name(connection, speaker.collection, speaker.name, speaker.id)

        judge = self._judge()
        new = flag_odd_ones(judge, prepare_samples(self.intake, judge, uploads, force=force))
        speaker = replace(speaker, samples=tuple(sample.stored for sample in new))
        profile = self._build(recognizer, speaker, new)
        if isinstance(profile, Unusable):
            raise AppError(Problem.TOO_LITTLE_SPEECH, profile.reason)
        advice = self._twin_advice(recognizer, speaker.collection, new)

        with self.metrics.stage("store"), self.database.write() as connection:
            require_free_name(connection, speaker.collection, speaker.name, speaker.id)
            ensure_collection(connection, caller, speaker.collection)
            speakers.insert(connection, speaker, _flacs(new))
            voiceprints.save(connection, speaker, recognizer, profile)
            events.record(connection, caller.actor, "enrolled", speaker.collection, speaker.id)
        return describe(speaker, *advice)

    def add_samples(
        self,
        caller: Caller,
        speaker_id: str,
        uploads: Sequence[Upload],
        *,
        replacing: bool = False,
        engine: str | None = None,
        force: bool = False,
    ) -> Speaker:
        """Audio that the speaker already has is not stored twice."""
        with self.database.read() as connection:
            speaker = find_speaker(connection, caller, speaker_id)
        recognizer, judge = self.registry.get(engine), self._judge()
        new = prepare_samples(self.intake, judge, uploads, force=force)

        def merged(old: Samples) -> Samples:
            sent, had = {s.stored.digest for s in new}, {sample.digest for sample in old}
            kept = [sample for sample in old if not replacing or sample.digest in sent]
            samples = kept + [sample.stored for sample in new if sample.stored.digest not in had]
            self._require_room(len(samples))
            return in_order(samples)

        samples = merged(speaker.samples)
        added = [sample for sample in new if sample.stored in samples]
        if added and not force:
            known = self.profiles.recordings(speaker.samples, {})
            for sample in added:
                require_same_voice(judge, known, sample)
        return describe(self._change_samples(caller, speaker, merged, new, recognizer))

    def delete_sample(self, caller: Caller, speaker_id: str, sample_id: str) -> None:
        def without(old: Samples) -> Samples:
            kept = tuple(sample for sample in old if sample.id != sample_id)
            if kept == old:
                raise AppError(
                    Problem.SAMPLE_NOT_FOUND,
                    "This speaker has no such sample. `GET /speakers/{id}` lists their samples.",
                )
            if not kept:
                raise AppError(
                    Problem.LAST_SAMPLE,
                    "This is the speaker's last sample. Add another first, or delete the speaker.",
                )
            return kept

        with self.database.read() as connection:
            speaker = find_speaker(connection, caller, speaker_id)
        self._change_samples(caller, speaker, without, [], self.registry.get())

    def _change_samples(
        self,
        caller: Caller,
        speaker: StoredSpeaker,
        change: Callable[[Samples], Samples],
        sent: Sequence[NewSample],
        recognizer: Recognizer,
    ) -> StoredSpeaker:
        """Build outside the transaction, then apply the change to the samples as they now are.

        If another request changed them meanwhile, the voiceprint is left to the next search.
        """
        expected = replace(speaker, samples=change(speaker.samples))
        if expected == speaker:
            return speaker
        profile = self._build(recognizer, expected, sent)
        with self.metrics.stage("store"), self.database.write(use_reserve=not sent) as connection:
            old = find_speaker(connection, caller, speaker.id)
            new = replace(old, samples=change(old.samples))
            speakers.update_samples(connection, old, new, _flacs(sent))
            voiceprints.save(connection, expected, recognizer, profile)
            events.record(connection, caller.actor, "changed", new.collection, new.id)
        if not set(old.samples) <= set(new.samples):
            self.database.purge_deleted()
        return new

    def _build(
        self, recognizer: Recognizer, speaker: StoredSpeaker, new: Sequence[NewSample]
    ) -> Profile | Unusable:
        with self.metrics.stage("embed"):
            at_hand = {sample.stored.id: sample.recording for sample in new}
            return self.profiles.build(recognizer, speaker, at_hand)

    def _judge(self) -> Similarity:
        """The classic engines are too weak to refuse a sample, so a network always decides."""
        return Similarity.built_in(self.registry)

    def _require_room(self, num_samples: int) -> None:
        if num_samples > self.max_samples:
            raise AppError(
                Problem.TOO_MANY_SAMPLES,
                f"A speaker can have {self.max_samples} samples (VOICEID_MAX_SAMPLES_PER_SPEAKER). "
                "Delete some, or replace them all with PUT.",
            )

    def _twin_advice(
        self, recognizer: Recognizer, collection: str, new: Sequence[NewSample]
    ) -> list[Advice]:
        """Not stored, since it names another speaker, who may be erased later."""
        live = self.galleries.live(collection, recognizer)
        live.catch_up()
        longest = max((sample.recording for sample in new), key=lambda r: r.speech_seconds)
        (piece,) = evenly_spaced(speech_pieces(longest, TWIN_SECONDS), 1)
        twin = live.gallery.search(Query.of(recognizer.engine, piece), 1).speaker(
            TWIN_FALSE_MATCH_RATE
        )
        if twin is None:
            return []
        message = (
            f"This voice matches {twin.name}, who is already enrolled. If they are one person, "
            "delete this speaker and add the samples to that one."
        )
        return [Advice(code="already_enrolled", message=message, speaker_id=twin.id)]


def _flacs(samples: Sequence[NewSample]) -> FlacSource:
    return {sample.stored.id: sample.flac for sample in samples}.__getitem__
