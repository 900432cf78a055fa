"""Builds voiceprints, always from the audio as it is stored."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import partial

import numpy as np
from soundfile import LibsndfileError

from app.audio.flac import read_flac
from app.audio.recording import Recording
from app.errors import AppError
from app.scoring.registry import Recognizer
from app.scoring.voiceprints import Profile, Unusable, build_profile
from app.services.progress import ProgressCallback
from app.storage import speakers, voiceprints
from app.storage.database import Database
from app.storage.speakers import StoredSample, StoredSpeaker

# More adds nothing to a voiceprint, and would make each added sample slower than the last.
MAX_SPEECH_SECONDS = 180
SPEAKERS_A_THREAD = 8  # in one turn at rebuilding, for which another process may be waiting

log = logging.getLogger(__name__)


class ProfileBuilder:
    def __init__(self, database: Database, threads: int) -> None:
        self._database = database
        self._threads = threads

    def recordings(
        self, samples: Sequence[StoredSample], at_hand: Mapping[str, Recording]
    ) -> list[Recording]:
        """The same share of each sample's speech. `at_hand` spares reading some, by their ids."""
        share = MAX_SPEECH_SECONDS / sum(sample.quality.speech_seconds for sample in samples)
        return [opening(recording, share) for recording in self._read(samples, at_hand)]

    def _read(
        self, samples: Sequence[StoredSample], at_hand: Mapping[str, Recording]
    ) -> Iterator[Recording]:
        for sample in samples:
            if sample.id in at_hand:
                yield at_hand[sample.id]
                continue
            with self._database.read() as connection:
                flac = speakers.read_flac(connection, sample.id)
            # A sample deleted meanwhile changes the speaker's digest, so the result is not saved.
            if flac is None:
                continue
            try:
                yield read_flac(flac)
            except LibsndfileError:
                # One damaged sample must not stop the searches of a whole collection.
                log.error("stored audio is damaged", extra={"fields": {"sample_id": sample.id}})

    def build(
        self, recognizer: Recognizer, speaker: StoredSpeaker, at_hand: Mapping[str, Recording]
    ) -> Profile | Unusable:
        recordings = [r for r in self.recordings(speaker.samples, at_hand) if r.speech.any()]
        if not recordings:
            return Unusable("No speech is heard in this speaker's samples. Replace them with PUT.")
        try:
            return build_profile(recognizer.engine, recordings)
        except AppError as error:
            return Unusable(error.detail)

    def rebuild(self, recognizer: Recognizer, speaker_id: str) -> None:
        """Build and save one voiceprint, unless it is fresh or its speaker is gone."""
        with self._database.read() as connection:
            lacking = voiceprints.lacking(connection, recognizer.fingerprint, [speaker_id])
            speaker = speakers.get(connection, speaker_id) if lacking else None
        if speaker is None:
            return
        profile = self.build(recognizer, speaker, {})
        with self._database.write() as connection:
            voiceprints.save(connection, speaker, recognizer, profile)

    def rebuild_once(self, recognizer: Recognizer, speaker_id: str) -> None:
        """As `rebuild`, but processes take turns, so that none repeats another's work."""
        with self._turn(recognizer):
            self.rebuild(recognizer, speaker_id)

    def rebuild_all(self, recognizer: Recognizer, on_progress: ProgressCallback) -> int:
        """Build what any collection lacks, and return the number of speakers."""
        with self._database.read() as connection:
            ids = voiceprints.lacking(connection, recognizer.fingerprint)
        size = SPEAKERS_A_THREAD * self._threads
        for start in range(0, len(ids), size):
            with self._turn(recognizer), ThreadPoolExecutor(self._threads) as pool:
                built = pool.map(partial(self.rebuild, recognizer), ids[start : start + size])
                for done, _ in enumerate(built, start + 1):
                    on_progress(done, len(ids))
        return len(ids)

    def _turn(self, recognizer: Recognizer) -> AbstractContextManager[object]:
        return self._database.exclusive(f"rebuild-{recognizer.fingerprint}")

    def delete_outdated(self, recognizer: Recognizer) -> None:
        with self._database.write() as connection:
            voiceprints.delete_outdated(connection, recognizer)


def opening(recording: Recording, share: float) -> Recording:
    if share >= 1 or not recording.speech.any():
        return recording
    speech = np.flatnonzero(recording.speech).tolist()
    part = recording.excerpt(speech[0], speech[int(share * len(speech))] + 1)
    return Recording(part.samples.copy())  # a view would keep the whole sample in memory
