"""One collection's voiceprints in memory, searched with one engine."""

import heapq
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from app.audio.recording import Recording
from app.engines.base import Engine
from app.engines.calibration import Calibration
from app.engines.locks import ReadWriteLock
from app.engines.matrix import VoiceprintMatrix
from app.engines.strangers import COHORT_SIZE, Cohort, ProbeSource
from app.engines.voiceprints import Band, Query, Unusable, Voiceprint, in_band
from app.features.frames import Floats


@dataclass(frozen=True)
class Match:
    id: str
    name: str
    score: float
    false_match_rate: float

    def accepted(self, max_false_match_rate: float) -> bool:
        return self.false_match_rate <= max_false_match_rate


@dataclass(frozen=True)
class Omission:
    id: str
    name: str
    reason: str


@dataclass(frozen=True)
class Search:
    matches: list[Match]  # best first
    omissions: list[Omission]

    def speaker(self, max_false_match_rate: float) -> Match | None:
        """The best match, unless a stranger would too often score as high."""
        best = self.matches[0] if self.matches else None
        return best if best and best.accepted(max_false_match_rate) else None


class Gallery:
    """Safe to search and to change from many threads."""

    def __init__(self, engine: Engine, calibration: Calibration, probes: ProbeSource) -> None:
        self.engine = engine
        self.calibration = calibration
        self._probes = probes
        self._lock = ReadWriteLock()
        self._matrix = VoiceprintMatrix()
        self._names: dict[str, str] = {}
        self._omissions: dict[str, Omission] = {}
        self._cohort: Cohort | None = None

    def __len__(self) -> int:
        return len(self._matrix) + len(self._omissions)

    def ids(self) -> list[str]:
        return [*self._names, *self._omissions]

    def expect(self, count: int) -> None:
        self._matrix.expect(count)

    def put(self, speaker_id: str, name: str, voiceprint: Voiceprint | Unusable) -> None:
        with self._lock.writing():
            self._forget(speaker_id)
            if isinstance(voiceprint, Unusable):
                self._omissions[speaker_id] = Omission(speaker_id, name, voiceprint.reason)
            else:
                self._matrix.add(speaker_id, voiceprint)
                self._names[speaker_id] = name

    def remove(self, speaker_id: str) -> None:
        with self._lock.writing():
            self._forget(speaker_id)

    def _forget(self, speaker_id: str) -> None:
        self._omissions.pop(speaker_id, None)
        if self._names.pop(speaker_id, None) is not None:
            self._matrix.remove(speaker_id)
        cohort = self._cohort
        if cohort and (len(cohort.ids) < COHORT_SIZE or speaker_id <= cohort.ids[-1]):
            self._cohort = None

    def search(self, query: Query, top_k: int, among: Collection[str] | None = None) -> Search:
        """Rank the speakers, or those whose ids are `among`."""
        with self._lock.reading():
            matrix = self._matrix
            omissions = [o for o in self._omissions.values() if among is None or o.id in among]
            if among is None:
                return Search(self._rank(query, top_k, matrix.ids, slice(None)), omissions)
            ids = [speaker_id for speaker_id in among if speaker_id in matrix.rows]
            rows = [matrix.rows[speaker_id] for speaker_id in ids]
            return Search(self._rank(query, top_k, ids, rows), omissions)

    def _rank(
        self, query: Query, top_k: int, ids: Sequence[str], rows: slice | list[int]
    ) -> list[Match]:
        narrow = self._matrix.narrowband[rows] | (query.band is Band.NARROW)
        cohort = self._current_cohort()
        matches = []
        for band, meets in ((Band.WIDE, ~narrow), (Band.NARROW, narrow)):
            count = int(np.count_nonzero(meets))
            if not count:
                continue
            scores = self.engine.score(query.in_band(band), self._matrix.bands[band, rows])
            scores[~meets] = -np.inf
            strangers = cohort.strangers(query, band, scores)
            for row in _best(scores, min(top_k, count)):
                score = float(scores[row])
                rate = strangers.false_match_rate(score, len(ids))
                matches.append(Match(ids[row], self._names[ids[row]], score, rate))
        # Scores of different bands are not comparable, but their rates are.
        return sorted(matches, key=lambda m: (m.false_match_rate, -m.score, m.id))[:top_k]

    def _current_cohort(self) -> Cohort:
        if self._cohort is None:
            ids = heapq.nsmallest(COHORT_SIZE, self._matrix.ids)
            members = {speaker_id: self._matrix.get(speaker_id) for speaker_id in ids}
            self._cohort = Cohort(self.engine, self.calibration, members, self._probes)
        return self._cohort


def _best(scores: Floats, count: int) -> list[int]:
    return list(np.argpartition(scores, -count)[-count:])


def compare(engine: Engine, calibration: Calibration, *pair: Recording) -> Match:
    """Score two recordings, with the longer as the one member of a gallery."""
    shorter, longer = sorted(pair, key=lambda recording: recording.speech_seconds)
    band = Band.NARROW if shorter.narrowband or longer.narrowband else Band.WIDE
    vector = engine.voiceprint([in_band(longer, band)])
    gallery = Gallery(engine, calibration, probes=lambda _ids: {})
    gallery.put("", "", Voiceprint(np.stack([vector, vector]), band is Band.NARROW))
    return gallery.search(Query(engine, shorter), 1).matches[0]
