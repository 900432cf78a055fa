"""Identifying, verifying and comparing voices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from app.audio.recording import Recording
from app.errors import AppError, Problem
from app.scoring.gallery import Match, compare
from app.scoring.query import Query
from app.scoring.registry import Recognizer, Registry
from app.scoring.similarity import Similarity
from app.services.intake import Intake, Upload
from app.services.keys.access import Caller
from app.services.metrics import Metrics
from app.services.recognition.focus import Part, separate_voices
from app.services.recognition.galleries import Galleries
from app.services.recognition.verifications import record_verification, require_attempts_left
from app.services.speakers.activity import MatchLog
from app.services.speakers.service import find_speaker, speaker_not_found
from app.services.validation import DEFAULT_COLLECTION, TextValidator
from app.storage import events, speakers
from app.storage.database import Database
from app.storage.speakers import StoredSpeaker
from voiceid.answers import (
    AudioQuality,
    Candidate,
    Comparison,
    Identification,
    Policies,
    Skipped,
    Verification,
)


@dataclass(frozen=True)
class Scope:
    """Whom to search, with which engine, and how strictly."""

    recognizer: Recognizer
    collection: str
    among: Sequence[str] | None
    max_false_match_rate: float
    policies: Policies
    revision: int | None  # of the collection, when the request began


@dataclass(frozen=True)
class Decision:
    speaker: Candidate | None
    candidates: list[Candidate]
    skipped: list[Skipped]
    searched: bool = True  # or else the speech was too little for the engine

    def fields(self) -> dict[str, Any]:
        return {"speaker": self.speaker, "candidates": self.candidates, "skipped": self.skipped}

    @property
    def best_rate(self) -> float:
        return self.candidates[0].false_match_rate if self.candidates else 1


@dataclass(frozen=True)
class RecognitionService:
    database: Database
    registry: Registry
    galleries: Galleries
    intake: Intake
    validator: TextValidator
    metrics: Metrics
    matches: MatchLog
    max_false_match_rate: float

    def scope(
        self,
        caller: Caller,
        *,
        collection: str = DEFAULT_COLLECTION,
        among: Sequence[str] | None = None,
        engine: str | None = None,
        max_false_match_rate: float | None = None,
    ) -> Scope:
        collection = self.validator.collection(collection)
        caller.require_collection(collection)
        with self.database.read() as connection:
            revision, policies = events.latest_state(connection, collection)
        return Scope(
            self.registry.get(engine),
            collection,
            None if among is None else [self.validator.name(name) for name in among],
            max_false_match_rate or policies.max_false_match_rate or self.max_false_match_rate,
            policies,
            revision,
        )

    def prepare(self, scope: Scope) -> None:
        """Build any missing voiceprints, so that long work is refused at its start if at all."""
        self.galleries.live(scope.collection, scope.recognizer).complete()
        if speaker_id := self.claimed(scope):
            with self.database.read() as connection:
                require_attempts_left(connection, scope.collection, speaker_id)

    def claimed(self, scope: Scope) -> str | None:
        """The id of the one speaker that a search is narrowed to, which makes it a verification."""
        ids, _ = self._ids(scope)
        return next(iter(ids)) if ids and len(ids) == 1 else None

    def search(self, scope: Scope, query: Query, top_k: int, tries: int = 1) -> Decision:
        """Search the collection as it stood when the scope was made, or later."""
        with self.metrics.stage("embed"):
            query.in_band(query.band)
        with self.metrics.stage("search"):
            live = self.galleries.live(scope.collection, scope.recognizer)
            ids, absent = self._ids(scope)
            live.complete(scope.revision)
            found = live.gallery.search(query, top_k, ids)
        matches = [match.after(tries) for match in found.matches]
        candidates = [Candidate.model_validate(match) for match in matches]
        skipped = [*map(Skipped.model_validate, found.skipped), *absent]
        if not (matches and matches[0].accepted(scope.max_false_match_rate)):
            return Decision(None, candidates, skipped)
        self.matches.note(matches[0].id)
        return Decision(candidates[0], candidates, skipped)

    def search_part(self, scope: Scope, query: Query, top_k: int) -> Decision:
        """Search for one voice of a longer recording, which a mere grunt must not fail.

        Such work takes time, so the collection is searched as it stands now.
        """
        try:
            return self.search(replace(scope, revision=None), query, top_k)
        except AppError as error:
            if error.problem is not Problem.TOO_LITTLE_SPEECH:
                raise
            return Decision(None, [], [], searched=False)

    def identify(
        self,
        caller: Caller,
        upload: Upload,
        *,
        top_k: int,
        focus: bool = False,
        **scope_options: Any,
    ) -> Identification:
        scope = self.scope(caller, **scope_options)
        recording = self.intake.decode(upload)
        parts = self._parts(recording, upload, scope.recognizer, focus)
        queries = [Query.of(scope.recognizer.engine, part.recording) for part in parts]
        decisions = [self.search(scope, query, top_k, len(parts)) for query in queries]
        decision, part = min(zip(decisions, parts, strict=True), key=lambda pair: pair[0].best_rate)
        if speaker_id := self.claimed(scope):
            passed = decision.speaker is not None
            record_verification(self.database, caller, scope.collection, speaker_id, passed=passed)
        engine = scope.recognizer.engine.name
        self.metrics.decisions.labels(engine, "named" if decision.speaker else "unknown").inc()
        return Identification(
            **decision.fields(),
            ranges=part.ranges if decision.speaker else None,
            max_false_match_rate=scope.max_false_match_rate,
            engine=engine,
            audio=AudioQuality.model_validate(recording.quality),
        )

    def verify(
        self,
        caller: Caller,
        speaker_id: str,
        upload: Upload,
        *,
        engine: str | None = None,
        max_false_match_rate: float | None = None,
        focus: bool = False,
    ) -> Verification:
        with self.database.read() as connection:
            speaker = find_speaker(connection, caller, speaker_id)
            require_attempts_left(connection, speaker.collection, speaker.id)
        scope = self.scope(
            caller,
            collection=speaker.collection,
            engine=engine,
            max_false_match_rate=max_false_match_rate,
        )
        recognizer, recording = scope.recognizer, self.intake.decode(upload)
        parts = self._parts(recording, upload, recognizer, focus)
        matches = [self._match(speaker, recognizer, part.recording) for part in parts]
        match, part = min(zip(matches, parts, strict=True), key=lambda p: p[0].false_match_rate)
        match = match.after(len(parts))
        fields = self._pair_fields(match, recognizer, recording, scope.max_false_match_rate)
        passed = fields["match"]
        record_verification(self.database, caller, speaker.collection, speaker.id, passed=passed)
        if passed:
            self.matches.note(speaker.id)
        return Verification(**fields, ranges=part.ranges if passed else None)

    def _match(self, speaker: StoredSpeaker, recognizer: Recognizer, recording: Recording) -> Match:
        query = Query.of(recognizer.engine, recording)
        with self.metrics.stage("embed"):
            query.in_band(query.band)
        with self.metrics.stage("search"):
            found = self.galleries.live(speaker.collection, recognizer).search_one(
                query, speaker.id
            )
        if found.skipped:
            raise AppError(Problem.TOO_LITTLE_SPEECH, found.skipped[0].reason)
        if not found.matches:
            raise speaker_not_found()
        return found.matches[0]

    def _parts(
        self, recording: Recording, upload: Upload, recognizer: Recognizer, focus: bool
    ) -> list[Part]:
        if not focus:
            return [Part(recording)]
        similarity = Similarity.for_recognizer(recognizer, self.registry)
        segmenter = self.registry.segmenter()
        return separate_voices(recording, upload.selection.ranges, similarity, segmenter)

    def compare(
        self,
        uploads: Sequence[Upload],
        *,
        engine: str | None = None,
        max_false_match_rate: float | None = None,
    ) -> Comparison:
        recognizer = self.registry.get(engine)
        first, second = map(self.intake.decode, uploads)
        with self.metrics.stage("embed"):
            match = compare(recognizer.engine, recognizer.calibration, first, second)
        limit = max_false_match_rate or self.max_false_match_rate
        fields = self._pair_fields(match, recognizer, first, limit)
        return Comparison(**fields, other_audio=AudioQuality.model_validate(second.quality))

    def _pair_fields(
        self, match: Match, recognizer: Recognizer, recording: Recording, limit: float
    ) -> dict[str, Any]:
        return {
            "match": match.accepted(limit),
            "score": match.score,
            "false_match_rate": match.false_match_rate,
            "max_false_match_rate": limit,
            "engine": recognizer.engine.name,
            "audio": AudioQuality.model_validate(recording.quality),
        }

    def _ids(self, scope: Scope) -> tuple[set[str] | None, list[Skipped]]:
        if scope.among is None:
            return None, []
        with self.database.read() as connection:
            ids = speakers.ids_named(connection, scope.collection, scope.among)
        absent = [
            Skipped(id=None, name=name, reason="This name is not enrolled in the collection.")
            for name in dict.fromkeys(scope.among)
            if name not in ids
        ]
        return set(ids.values()), absent
