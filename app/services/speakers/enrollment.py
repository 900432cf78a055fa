"""Enrolling speakers and changing their samples. Each change is one transaction."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection

from app.engines.neural.engine import NeuralEngine
from app.errors import AppError, Problem
from app.scoring.query import Query
from app.scoring.registry import Recognizer
from app.scoring.similarity import Similarity
from app.scoring.voiceprints import Template, Unusable
from app.services.collections.lookup import ensure_collection, require_usable_name
from app.services.intake import Upload
from app.services.keys.access import Caller
from app.services.recognition.service import RecognitionService, Scope
from app.services.recordings.linking import Linker
from app.services.speakers.advice import describe
from app.services.speakers.consent import consent_from
from app.services.speakers.lookalikes import duplicate_advice, query_of, require_off_watchlist
from app.services.speakers.samples import NewSample, prepare_samples, require_room
from app.services.speakers.screening import Screening
from app.services.speakers.service import find_speaker, require_free_name
from app.services.speakers.voiceprints import VoiceprintBuilder
from app.storage import collections, events, speakers
from app.storage.database import Database
from app.storage.speakers import FlacSource, StoredSample, StoredSpeaker, in_order
from voiceid.answers import Speaker

Samples = tuple[StoredSample, ...]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EnrollmentService:
    database: Database
    recognition: RecognitionService
    linker: Linker
    max_samples: int

    def enroll(
        self,
        caller: Caller,
        uploads: Sequence[Upload],
        *,
        name: str,
        collection: str,
        metadata: dict[str, Any],
        consent: str | None = None,
        watchlist: str | None = None,
        engine: str | None = None,
        force: bool = False,
    ) -> Speaker:
        validator, metrics = self.recognition.validator, self.recognition.metrics
        name, metadata = validator.name(name), validator.metadata(metadata)
        scope = self.recognition.scope(caller, collection=collection, engine=engine)
        speaker = StoredSpeaker(
            str(uuid4()), scope.collection, name, metadata, datetime.now(UTC), samples=()
        )
        require_room(len(uploads), self.max_samples)
        with self.database.read() as connection:
            require_usable_name(connection, caller, speaker.collection)
            require_free_name(connection, speaker.collection, speaker.name, speaker.id)
            speaker = _under_policies(connection, speaker, consent)

        screening, new = self._prepare(scope, uploads, force)
        screening.require_enough_speech(scope.recognizer.engine, _stored(new))
        builder = self._builder(new)
        with metrics.stage("embed"):
            speaker = replace(speaker, samples=_stored(screening.flagged(builder, new, ())))
            template = self._build(builder, scope.recognizer, speaker.samples, new)
        if isinstance(template, Unusable):
            raise AppError(Problem.TOO_LITTLE_SPEECH, template.reason)
        query = query_of(scope.recognizer.engine, builder, new)
        require_off_watchlist(self.recognition, caller, watchlist, engine, query)
        advice = duplicate_advice(self.recognition, scope, query)
        with metrics.stage("store"), self.database.write() as connection:
            require_free_name(connection, speaker.collection, speaker.name, speaker.id)
            ensure_collection(connection, caller, speaker.collection)
            speaker = _under_policies(connection, speaker, consent, new)
            speakers.insert(connection, speaker, _flacs(new))
            builder.save(connection, speaker, scope.recognizer, template)
            events.record(connection, caller.actor, "enrolled", speaker.collection, speaker.id)
        self._claim(caller, scope, speaker, query)
        return describe(speaker, *advice)

    def add_samples(
        self,
        caller: Caller,
        speaker_id: str,
        uploads: Sequence[Upload],
        *,
        replacing: bool = False,
        consent: str | None = None,
        watchlist: str | None = None,
        engine: str | None = None,
        force: bool = False,
    ) -> Speaker:
        """Audio that the speaker already has is not stored twice.

        If only its embeddings were kept, it is heard anew, for engines that were installed since.
        """
        with self.database.read() as connection:
            speaker = find_speaker(connection, caller, speaker_id)
            _under_policies(connection, speaker, consent)
        scope = self.recognition.scope(caller, collection=speaker.collection, engine=engine)
        screening, sent = self._prepare(scope, uploads, force)
        if replacing:
            screening.require_enough_speech(scope.recognizer.engine, _stored(sent))

        def merged(old: Samples) -> Samples:
            digests = {sample.stored.digest for sample in sent}
            kept = [s for s in old if (s.has_audio if s.digest in digests else not replacing)]
            had = {sample.digest for sample in kept}
            samples = kept + [sample for sample in _stored(sent) if sample.digest not in had]
            require_room(len(samples), self.max_samples)
            return in_order(samples)

        builder, samples, query = self._builder(sent), merged(speaker.samples), None
        if added := [sample for sample in sent if sample.stored in samples]:
            with self.recognition.metrics.stage("embed"):
                flagged = screening.flagged(builder, added, speaker.samples)
            sent = flagged + [sample for sample in sent if sample.stored not in samples]
            query = query_of(scope.recognizer.engine, builder, added)
            require_off_watchlist(self.recognition, caller, watchlist, engine, query)
        speaker = self._change_samples(
            caller, speaker, merged, sent, scope.recognizer, builder, consent
        )
        if query:
            self._claim(caller, scope, speaker, query)
        return describe(speaker)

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
        recognizer = self.recognition.registry.get()
        self._change_samples(caller, speaker, without, [], recognizer, self._builder([]))

    def _change_samples(
        self,
        caller: Caller,
        speaker: StoredSpeaker,
        change: Callable[[Samples], Samples],
        sent: Sequence[NewSample],
        recognizer: Recognizer,
        builder: VoiceprintBuilder,
        consent: str | None = None,
    ) -> StoredSpeaker:
        """Build outside the transaction, then apply the change to the samples as they now are.

        If another request changed them meanwhile, the voiceprint is left to the next search.
        """
        expected = replace(speaker, samples=change(speaker.samples))
        if expected == speaker and not consent:
            return speaker
        metrics = self.recognition.metrics
        with metrics.stage("embed"):
            template = self._build(builder, recognizer, expected.samples, sent)
        with metrics.stage("store"), self.database.write(use_reserve=not sent) as connection:
            old = find_speaker(connection, caller, speaker.id)
            new = replace(old, samples=change(old.samples))
            if sent:
                new = _under_policies(connection, new, consent, sent)
                speakers.update(connection, new)
            speakers.update_samples(connection, old, new, _flacs(sent))
            builder.save(connection, expected, recognizer, template)
            events.record(connection, caller.actor, "changed", new.collection, new.id)
        if not set(old.samples) <= set(new.samples):
            self.database.purge_deleted()
        return new

    def _builder(self, new: Sequence[NewSample]) -> VoiceprintBuilder:
        return VoiceprintBuilder(self.database, {one.stored.id: one.recording for one in new})

    def _prepare(
        self, scope: Scope, uploads: Sequence[Upload], force: bool
    ) -> tuple[Screening, list[NewSample]]:
        keep_audio = scope.policies.keep_audio
        if not (keep_audio or isinstance(scope.recognizer.engine, NeuralEngine)):
            detail = "engine: a classic engine needs audio, and this collection keeps none."
            raise AppError(Problem.INVALID_REQUEST, detail, field="engine")
        similarity = Similarity.for_recognizer(scope.recognizer, self.recognition.registry)
        screening = Screening(similarity, force)
        check = screening.require_one_voice_on_all_channels
        return screening, prepare_samples(self.recognition.intake, uploads, check, keep_audio)

    def _build(
        self,
        builder: VoiceprintBuilder,
        recognizer: Recognizer,
        samples: Samples,
        new: Sequence[NewSample],
    ) -> Template | Unusable:
        unkept = [sample for sample in _stored(new) if not sample.has_audio]
        builder.embed_for_all(self.recognition.registry, unkept)
        return builder.build(recognizer.engine, samples)

    def _claim(self, caller: Caller, scope: Scope, speaker: StoredSpeaker, query: Query) -> None:
        """The speaker is stored by now, so a failure here must not pass for a failed enrollment."""
        try:
            self.linker.claim(caller, scope, speaker.id, query)
        except AppError:
            log.warning("the speaker's voice in recordings was not claimed", exc_info=True)


def _under_policies(
    connection: Connection,
    speaker: StoredSpeaker,
    consent: str | None,
    new: Sequence[NewSample] = (),
) -> StoredSpeaker:
    """Asked before the slow work, and again in the transaction, since policies can change."""
    policies = collections.policies_of(connection, speaker.collection)
    unkept = set() if policies.keep_audio else {sample.stored.id for sample in new}
    return replace(
        speaker,
        consent=consent_from(consent, speaker.consent, policies),
        active_at=datetime.now(UTC),
        samples=tuple(
            replace(s, has_audio=False) if s.id in unkept else s for s in speaker.samples
        ),
    )


def _flacs(samples: Sequence[NewSample]) -> FlacSource:
    return {sample.stored.id: sample.flac for sample in samples}.__getitem__


def _stored(samples: Sequence[NewSample]) -> Samples:
    return tuple(sample.stored for sample in samples)
