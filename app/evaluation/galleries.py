"""The speakers of one round, enrolled with one engine, and searched as the service would."""

import hashlib
import time
from collections.abc import Collection
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from app.evaluation.trials import CLAIM, NOBODY, Trial
from app.scoring.cohort import COHORT_SIZE
from app.scoring.gallery import Gallery, Match
from app.scoring.query import Query
from app.scoring.registry import Recognizer
from app.scoring.voiceprints import ImpostorQuery, Template, Unusable


class MemoryGallery:
    """A gallery, with the impostor queries of those members whom it will ask for."""

    def __init__(self, recognizer: Recognizer) -> None:
        self._impostor_queries: dict[str, list[ImpostorQuery]] = {}
        self.gallery = Gallery(recognizer.engine, recognizer.calibration, self._impostor_queries_of)

    def add(self, speaker_id: str, template: Template | Unusable) -> None:
        if isinstance(template, Unusable):
            self.gallery.put(speaker_id, speaker_id, template)
            return
        self.gallery.put(speaker_id, speaker_id, template.voiceprint)
        self._impostor_queries[speaker_id] = template.impostor_queries
        if len(self._impostor_queries) > COHORT_SIZE:
            del self._impostor_queries[max(self._impostor_queries)]

    def _impostor_queries_of(self, ids: Collection[str]) -> dict[str, list[ImpostorQuery]]:
        return {speaker_id: self._impostor_queries[speaker_id] for speaker_id in ids}


class RoundGalleries:
    """All the speakers together, and in two halves: each half's speakers are the other's strangers.

    Once everyone is added, threads may share it.
    """

    def __init__(self, recognizer: Recognizer, number: int, max_false_match_rate: float) -> None:
        self._number = number
        self._limit = max_false_match_rate
        self._everyone = MemoryGallery(recognizer)
        self._halves = MemoryGallery(recognizer), MemoryGallery(recognizer)
        self._speakers: dict[str, int] = {}
        self._half_of: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self._speakers)

    def add(self, speaker: int, template: Template | Unusable) -> None:
        self._half_of[speaker] = half = len(self) % 2
        self._speakers[_id(speaker)] = speaker
        for group in (self._everyone, self._halves[half]):
            group.add(_id(speaker), template)

    def refuse(self, speaker: int) -> Trial:
        return Trial(speaker, self._number)

    def test(
        self, speaker: int, query: Query, seconds_so_far: float
    ) -> tuple[Trial, NDArray[np.void]]:
        """Identify and verify a recording of an enrolled speaker."""
        started = time.thread_time()
        matches = self._everyone.gallery.search(query, len(self)).matches
        seconds = seconds_so_far + time.thread_time() - started
        own_id, half = _id(speaker), self._half_of[speaker]
        # Verifying accepts speakers in the order of their rank, so the first refusal settles it.
        accepted = {match.id for match in takewhile(lambda m: self._verifies(query, m), matches)}
        at_home, away = (self._halves[side].gallery.search(query, 1) for side in (half, 1 - half))
        first_in_half = any(match.id == own_id for match in at_home.matches)
        trial = Trial(
            speaker,
            self._number,
            first=self._speakers[matches[0].id] if matches else NOBODY,
            score=next((match.score for match in matches if match.id == own_id), -np.inf),
            accepted=own_id in accepted,
            first_in_half=first_in_half,
            named=first_in_half and at_home.speaker(self._limit) is not None,
            named_as_stranger=away.speaker(self._limit) is not None,
            milliseconds=1000 * seconds,
        )
        claims = [
            (speaker, self._speakers[match.id], match.score, match.id in accepted)
            for match in matches
            if match.id != own_id
        ]
        return trial, np.array(claims, CLAIM)

    def _verifies(self, query: Query, claim: Match) -> bool:
        search = self._everyone.gallery.search(query, 1, [claim.id])
        return search.speaker(self._limit) is not None


def _id(speaker: int) -> str:
    """In no order, as the service's ids are: a gallery learns about strangers from the lowest."""
    return hashlib.blake2b(str(speaker).encode(), digest_size=8).hexdigest()
