"""What a gallery is asked."""

from collections.abc import Callable
from math import inf
from typing import Self

from app.audio.recording import Recording
from app.engines.base import Engine
from app.features.frames import Floats
from app.scoring.bands import Band, in_band


class Query:
    """Speech to be scored. `prepare` runs for each band when that is first needed."""

    def __init__(
        self, seconds: float, band: Band, prepare: Callable[[Band], Floats], snr_db: float = inf
    ) -> None:
        self.snr_db = snr_db
        self.seconds = seconds
        self.band = band
        self._prepare = prepare
        self._prepared: dict[Band, Floats] = {}

    @classmethod
    def of(cls, engine: Engine, recording: Recording) -> Self:
        return cls(
            recording.speech_seconds,
            Band.shared_by([recording]),
            lambda band: engine.query(in_band(recording, band)),
            recording.snr_db,
        )

    def in_band(self, band: Band) -> Floats:
        if band not in self._prepared:
            self._prepared[band] = self._prepare(band)
        return self._prepared[band]
