"""One collection's voiceprints in memory, searched with one engine."""

import heapq
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from app.audio.recording import Recording
from app.engines.base import Engine
from app.scoring.bands import Band, in_band
from app.scoring.calibration import Calibration
from app.scoring.cohort import COHORT_SIZE, Cohort, measure_cohort
from app.scoring.impostors import gather_evidence
from app.scoring.locks import ReadWriteLock
from app.scoring.matrix import VoiceprintMatrix
from app.scoring.query import Query
from app.scoring.voiceprints import ImpostorQuery, Unusable, Voiceprint

type ImpostorSource = Callable[[Collection[str]], Mapping[str, list[ImpostorQuery]]]


@dataclass(frozen=True)
class Match:
    id: str
    name: str
    score: float
    false_match_rate: float

    def accepted(self, max_false_match_rate: float) -> bool:
        return self.false_match_rate <= max_false_match_rate

    def after(self, tries: int) -> Match:
        """With the chance that a stranger scores as high in any of so many searches."""
        rate = self.false_match_rate
        return self if tries == 1 else replace(self, false_match_rate=1 - (1 - rate) ** tries)


@dataclass(frozen=True)
class SkippedSpeaker:
    id: str
    name: str
    reason: str


@dataclass(frozen=True)
class Search:
    matches: list[Match]  # best first
    skipped: list[SkippedSpeaker]

    def speaker(self, max_false_match_rate: float) -> Match | None:
        """The best match, unless a stranger would too often score as high."""
        best = self.matches[0] if self.matches else None
        return best if best and best.accepted(max_false_match_rate) else None


class Gallery:
    """Safe to search and to change from many threads."""

    def __init__(
        self, engine: Engine, calibration: Calibration, impostor_queries: ImpostorSource
    ) -> None:
        self.engine = engine
        self.calibration = calibration
        self._impostor_queries = impostor_queries
        self._lock = ReadWriteLock()
        self._matrix = VoiceprintMatrix()
        self._names: dict[str, str] = {}
        self._skipped: dict[str, SkippedSpeaker] = {}
        self._measuring = threading.Lock()
        self._cohort_ids: list[str] = []
        self._cohorts: dict[Band, tuple[list[str], Cohort]] = {}

    def __len__(self) -> int:
        return len(self._matrix) + len(self._skipped)

    def ids(self) -> list[str]:
        return [*self._names, *self._skipped]

    def expect(self, count: int) -> None:
        self._matrix.expect(count)

    def put(self, speaker_id: str, name: str, voiceprint: Voiceprint | Unusable) -> None:
        self.put_all([(speaker_id, name, voiceprint)])

    def put_all(self, speakers: Sequence[tuple[str, str, Voiceprint | Unusable]]) -> None:
        """No id may come twice."""
        usable = {}
        with self._lock.writing():
            self._forget([speaker_id for speaker_id, _, _ in speakers])
            for speaker_id, name, voiceprint in speakers:
                if isinstance(voiceprint, Unusable):
                    self._skipped[speaker_id] = SkippedSpeaker(speaker_id, name, voiceprint.reason)
                else:
                    usable[speaker_id] = voiceprint
                    self._names[speaker_id] = name
            self._matrix.extend(usable)

    def remove(self, speaker_id: str) -> None:
        if speaker_id in self._names or speaker_id in self._skipped:
            with self._lock.writing():
                self._forget([speaker_id])

    def _forget(self, ids: Sequence[str]) -> None:
        for speaker_id in self._skipped.keys() & ids:
            del self._skipped[speaker_id]
        for speaker_id in self._names.keys() & ids:
            del self._names[speaker_id]
            self._matrix.remove(speaker_id)
        if ids and (len(self._cohort_ids) < COHORT_SIZE or min(ids) <= self._cohort_ids[-1]):
            self._cohort_ids, self._cohorts = [], {}

    def search(self, query: Query, top_k: int, among: Collection[str] | None = None) -> Search:
        """Rank the speakers, or those whose ids are `among`."""
        with self._lock.reading():
            matrix = self._matrix
            skipped = [o for o in self._skipped.values() if among is None or o.id in among]
            ids = None if among is None else [id_ for id_ in among if id_ in matrix.rows]
            matches = [match for band in Band for match in self._rank(query, band, top_k, ids)]
        # Scores of different bands are not comparable, but their rates are.
        matches.sort(key=lambda match: (match.false_match_rate, -match.score, match.id))
        return Search(matches[:top_k], skipped)

    def _rank(self, query: Query, band: Band, top_k: int, among: list[str] | None) -> list[Match]:
        """The best of the speakers who meet this query in this band."""
        matrix = self._matrix
        ids, rows = (matrix.ids, slice(None)) if among is None else (among, self._rows(among))
        apart = (matrix.narrowband[rows] | (query.band is Band.NARROW)) != (band is Band.NARROW)
        count = min(top_k, len(ids) - int(np.count_nonzero(apart)))
        if not count:
            return []

        prepared = query.in_band(band)
        scores = self.engine.score(prepared, matrix.bands[band, rows])
        members, cohort = self._cohort(band)
        if among is None:
            cohort_scores = scores[self._rows(members)]
            # Everyone has a true narrow voiceprint, but not everyone a wide one.
            all_scores = scores[~apart] if band is Band.WIDE and apart.any() else scores
        else:
            cohort_prints = matrix.bands[band, self._rows(members)]
            all_scores = cohort_scores = self.engine.score(prepared, cohort_prints)

        standardize = partial(
            self.calibration.normalization.standardize, seconds=query.seconds, band=band
        )
        evidence = gather_evidence(
            cohort,
            standardize(cohort_scores)[None],
            standardize(all_scores)[None],
            seconds=np.array([query.seconds]),
            snr_db=np.array([query.snr_db]),
            band=band,
        )
        scores[apart] = -np.inf
        best = np.argpartition(scores, -count)[-count:]
        impostors = self.calibration.impostors
        rates = impostors.false_match_rates(evidence, standardize(scores[best]), len(ids))
        return [
            Match(ids[row], self._names[ids[row]], float(scores[row]), float(rate))
            for row, rate in zip(best, rates, strict=True)
        ]

    def _rows(self, ids: Sequence[str]) -> list[int]:
        return [self._matrix.rows[speaker_id] for speaker_id in ids]

    def _cohort(self, band: Band) -> tuple[list[str], Cohort]:
        """Chosen by id, so that every replica has the same one, and it seldom changes."""
        with self._measuring:
            if band not in self._cohorts:
                self._cohort_ids = self._cohort_ids or heapq.nsmallest(
                    COHORT_SIZE, self._matrix.ids
                )
                narrow = self._matrix.narrowband[self._rows(self._cohort_ids)]
                ids = list(compress(self._cohort_ids, ~narrow | (band is Band.NARROW)))
                cohort = self._measure(ids, band)
                self._cohorts[band] = [ids[member] for member in cohort.members], cohort
            return self._cohorts[band]

    def _measure(self, ids: list[str], band: Band) -> Cohort:
        stored = self._impostor_queries(ids)
        queries = [(owner, query) for owner, id_ in enumerate(ids) for query in stored.get(id_, [])]
        voiceprints = self._matrix.bands[band, self._rows(ids)]
        scores = np.empty((len(queries), len(ids)), np.float32)
        for row, (_, query) in enumerate(queries):
            raw = self.engine.score(query.bands[band], voiceprints)
            scores[row] = self.calibration.normalization.standardize(raw, query.seconds, band)
        owners = np.array([owner for owner, _ in queries], np.intp)
        return measure_cohort(scores, owners, self.calibration.duplicate_score)


def compare(engine: Engine, calibration: Calibration, *pair: Recording) -> Match:
    """Score two recordings, with the longer as the one member of a gallery."""
    shorter, longer = sorted(pair, key=lambda recording: recording.speech_seconds)
    band = Band.shared_by(pair)
    vector = engine.voiceprint([in_band(longer, band)])
    gallery = Gallery(engine, calibration, impostor_queries=lambda _ids: {})
    gallery.put("", "", Voiceprint(np.stack([vector, vector]), band is Band.NARROW))
    return gallery.search(Query.of(engine, shorter), 1).matches[0]
