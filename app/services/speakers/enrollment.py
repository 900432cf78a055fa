"""Enrolling speakers and changing their samples. Each change is one transaction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from app.engines.neural.engine import NeuralEngine
from app.engines.pieces import evenly_spaced, speech_pieces
from app.errors import AppError, Problem
from app.scoring.query import Query
from app.scoring.registry import Recognizer, Registry
from app.scoring.similarity import Similarity
from app.scoring.voiceprints import Unusable
from app.services.collections.service import ensure_collection, require_usable_name
from app.services.intake import Intake, Upload
from app.services.keys.access import Caller
from app.services.metrics import Metrics
from app.services.recognition.galleries import Galleries
from app.services.speakers.advice import describe
from app.services.speakers.samples import NewSample, prepare_samples
from app.services.speakers.screening import Screening
from app.services.speakers.service import find_speaker, require_free_name
from app.services.speakers.voiceprints import VoiceprintBuilder
from app.services.validation import TextValidator
from app.storage import events, speakers
from app.storage.database import Database
from app.storage.speakers import FlacSource, StoredSample, StoredSpeaker, in_order
from voiceid.answers import Advice, Speaker

DUPLICATE_FALSE_MATCH_RATE = 0.002
DUPLICATE_SECONDS, DUPLICATE_PIECES = 5, 3

Samples = tuple[StoredSample, ...]


@dataclass(frozen=True)
class EnrollmentService:
    database: Database
    registry: Registry
    galleries: Galleries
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

        screening = Screening(Similarity.for_recognizer(recognizer, self.registry), force)
        new = prepare_samples(self.intake, uploads, screening.require_one_voice_on_all_channels)
        screening.require_enough_speech(recognizer.engine, _stored(new))
        builder = self._builder(new)
        with self.metrics.stage("embed"):
            speaker = replace(speaker, samples=_stored(screening.flagged(builder, new, ())))
            template = builder.build(recognizer.engine, speaker.samples)
        if isinstance(template, Unusable):
            raise AppError(Problem.TOO_LITTLE_SPEECH, template.reason)
        advice = self._duplicate_advice(recognizer, speaker.collection, builder, new)
        with self.metrics.stage("store"), self.database.write() as connection:
            require_free_name(connection, speaker.collection, speaker.name, speaker.id)
            ensure_collection(connection, caller, speaker.collection)
            speakers.insert(connection, speaker, _flacs(new))
            builder.save(connection, speaker, recognizer, template)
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
        recognizer = self.registry.get(engine)
        screening = Screening(Similarity.for_recognizer(recognizer, self.registry), force)
        sent = prepare_samples(self.intake, uploads, screening.require_one_voice_on_all_channels)
        if replacing:
            screening.require_enough_speech(recognizer.engine, _stored(sent))

        def merged(old: Samples) -> Samples:
            digests, had = {s.stored.digest for s in sent}, {sample.digest for sample in old}
            kept = [sample for sample in old if not replacing or sample.digest in digests]
            samples = kept + [sample for sample in _stored(sent) if sample.digest not in had]
            self._require_room(len(samples))
            return in_order(samples)

        builder, samples = self._builder(sent), merged(speaker.samples)
        if added := [sample for sample in sent if sample.stored in samples]:
            with self.metrics.stage("embed"):
                flagged = screening.flagged(builder, added, speaker.samples)
            sent = flagged + [sample for sample in sent if sample.stored not in samples]
        return describe(self._change_samples(caller, speaker, merged, sent, recognizer, builder))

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
        self._change_samples(caller, speaker, without, [], self.registry.get(), self._builder([]))

    def _change_samples(
        self,
        caller: Caller,
        speaker: StoredSpeaker,
        change: Callable[[Samples], Samples],
        sent: Sequence[NewSample],
        recognizer: Recognizer,
        builder: VoiceprintBuilder,
    ) -> StoredSpeaker:
        """Build outside the transaction, then apply the change to the samples as they now are.

        If another request changed them meanwhile, the voiceprint is left to the next search.
        """
        expected = replace(speaker, samples=change(speaker.samples))
        if expected == speaker:
            return speaker
        with self.metrics.stage("embed"):
            template = builder.build(recognizer.engine, expected.samples)
        with self.metrics.stage("store"), self.database.write(use_reserve=not sent) as connection:
            old = find_speaker(connection, caller, speaker.id)
            new = replace(old, samples=change(old.samples))
            speakers.update_samples(connection, old, new, _flacs(sent))
            builder.save(connection, expected, recognizer, template)
            events.record(connection, caller.actor, "changed", new.collection, new.id)
        if not set(old.samples) <= set(new.samples):
            self.database.purge_deleted()
        return new

    def _builder(self, new: Sequence[NewSample]) -> VoiceprintBuilder:
        return VoiceprintBuilder(self.database, {one.stored.id: one.recording for one in new})

    def _require_room(self, num_samples: int) -> None:
        if num_samples > self.max_samples:
            raise AppError(
                Problem.TOO_MANY_SAMPLES,
                f"A speaker can have {self.max_samples} samples (VOICEID_MAX_SAMPLES_PER_SPEAKER). "
                "Delete some, or replace them all with PUT.",
            )

    def _duplicate_advice(
        self,
        recognizer: Recognizer,
        collection: str,
        builder: VoiceprintBuilder,
        new: Sequence[NewSample],
    ) -> list[Advice]:
        """Not stored, since it names another speaker, who may be erased later."""
        live, engine = self.galleries.live(collection, recognizer), recognizer.engine
        live.catch_up()
        longest = max(new, key=lambda sample: sample.recording.speech_seconds)
        if isinstance(engine, NeuralEngine):
            (embeddings,) = builder.embeddings(engine, [longest.stored]).values()
            query = embeddings.at_most(DUPLICATE_PIECES).query()
        else:
            (piece,) = evenly_spaced(speech_pieces(longest.recording, DUPLICATE_SECONDS), 1)
            query = Query.of(engine, piece)
        if not (match := live.gallery.search(query, 1).speaker(DUPLICATE_FALSE_MATCH_RATE)):
            return []
        message = (
            f"This voice matches {match.name}, who is already enrolled. If they are one person, "
            "delete this speaker and add the samples to that one."
        )
        return [Advice(code="already_enrolled", message=message, speaker_id=match.id)]


def _flacs(samples: Sequence[NewSample]) -> FlacSource:
    return {sample.stored.id: sample.flac for sample in samples}.__getitem__


def _stored(samples: Sequence[NewSample]) -> Samples:
    return tuple(sample.stored for sample in samples)
