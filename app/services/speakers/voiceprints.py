"""Builds a speaker's voiceprint from their samples, as those are stored."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from soundfile import LibsndfileError
from sqlalchemy import Connection

from app.audio.flac import read_flac
from app.audio.recording import Recording
from app.engines.base import Engine
from app.engines.neural.engine import NeuralEngine
from app.errors import AppError
from app.scoring.embeddings import Embeddings
from app.scoring.registry import Recognizer, Registry
from app.scoring.voiceprints import (
    Template,
    Unusable,
    template_from_audio,
    template_from_embeddings,
)
from app.storage import collections, embeddings, speakers, voiceprints
from app.storage.database import Database
from app.storage.speakers import StoredSample, StoredSpeaker

MAX_SPEECH_SECONDS = 180  # for a classic engine: more adds nothing to a voiceprint
NO_AUDIO = Unusable(
    "This engine needs the speaker's audio, which was not kept, is damaged or has no speech. "
    "Use the engine that they were enrolled with, or replace their samples."
)

log = logging.getLogger(__name__)


class VoiceprintBuilder:
    """Serves one change to one speaker. `new` has the recordings that are not stored yet, by id."""

    def __init__(self, database: Database, new: Mapping[str, Recording]) -> None:
        self._database = database
        self._new = new
        self._known: dict[NeuralEngine, dict[str, Embeddings]] = defaultdict(dict)
        self._unsaved: list[tuple[NeuralEngine, str]] = []

    def embeddings(
        self, engine: NeuralEngine, samples: Sequence[StoredSample]
    ) -> dict[str, Embeddings]:
        """By sample id. Only a sample that has none stored is embedded."""
        known = self._known[engine]
        if ids := [s.id for s in samples if s.id not in known and s.id not in self._new]:
            with self._database.read() as connection:
                known |= embeddings.load(connection, engine, ids)
        for sample_id, recording in self._read([s for s in samples if s.id not in known]):
            known[sample_id] = Embeddings.of(engine, recording)
            self._unsaved.append((engine, sample_id))
        return {sample.id: known[sample.id] for sample in samples if sample.id in known}

    def embed_for_all(self, registry: Registry, samples: Sequence[StoredSample]) -> None:
        """With every installed network, for samples whose audio will not be there later."""
        for network in registry.installed_networks() if samples else ():
            self.embeddings(network, samples)

    def build(self, engine: Engine, samples: Sequence[StoredSample]) -> Template | Unusable:
        if isinstance(engine, NeuralEngine):
            parts = self.embeddings(engine, samples).values()
            return template_from_embeddings(parts) if parts else NO_AUDIO
        share = MAX_SPEECH_SECONDS / sum(sample.quality.speech_seconds for sample in samples)
        kept = [sample for sample in samples if sample.has_audio]
        openings = (opening(recording, share) for _, recording in self._read(kept))
        recordings = [recording for recording in openings if recording.speech.any()]
        try:
            return template_from_audio(engine, recordings) if recordings else NO_AUDIO
        except AppError as error:
            return Unusable(error.detail)

    def save(
        self,
        connection: Connection,
        speaker: StoredSpeaker,
        recognizer: Recognizer,
        template: Template | Unusable,
    ) -> None:
        self.save_embeddings(connection)
        keeps = collections.policies_of(connection, speaker.collection).keep_audio
        is_allowed = keeps or isinstance(recognizer.engine, NeuralEngine)
        voiceprints.save(connection, speaker, recognizer, template if is_allowed else NO_AUDIO)

    def save_embeddings(self, connection: Connection) -> None:
        for engine, sample_id in self._unsaved:
            entry = embeddings.entry_of(engine, self._known[engine][sample_id])
            embeddings.save(connection, sample_id, entry)

    def _read(self, samples: Sequence[StoredSample]) -> Iterator[tuple[str, Recording]]:
        for sample in samples:
            recording = self._new.get(sample.id) or self._stored_audio(sample.id)
            if recording and recording.speech.any():
                yield sample.id, recording

    def _stored_audio(self, sample_id: str) -> Recording | None:
        """A sample deleted meanwhile changes the speaker's digest, so the result is not saved."""
        with self._database.read() as connection:
            flac = speakers.read_flac(connection, sample_id)
        try:
            return read_flac(flac) if flac else None
        except LibsndfileError:
            # One damaged sample must not stop the searches of a whole collection.
            log.error("stored audio is damaged", extra={"fields": {"sample_id": sample_id}})
            return None


def opening(recording: Recording, share: float) -> Recording:
    """The first `share` of its speech."""
    if share >= 1:
        return recording
    speech = np.flatnonzero(recording.speech).tolist()
    part = recording.excerpt(speech[0], speech[int(share * len(speech))] + 1)
    return Recording(part.samples.copy())  # a view would keep the whole sample in memory
