"""What an engine makes of one recording, stage by stage."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import soundfile

from app.audio.flac import as_stored
from app.audio.recording import Recording
from app.diarization.masks import runs
from app.engines.base import Engine
from app.engines.classic import ClassicEngine, loud_speech
from app.features.frames import FRAME_STEP, FRAMES_PER_SECOND, SAMPLE_RATE, Floats
from app.scoring.bands import Band, in_band


@dataclass(frozen=True)
class Inspection:
    engine: str
    recording: Recording
    features: Floats  # every frame, pauses too
    fitted: Floats | None  # the frames that a classic model was fitted to
    model: dict[str, np.ndarray]

    @property
    def spans(self) -> list[tuple[float, float]]:
        """Where the speech is, in seconds."""
        frames = runs(self.recording.speech)
        return [(start / FRAMES_PER_SECOND, stop / FRAMES_PER_SECOND) for start, stop in frames]

    def save(self, folder: Path) -> None:
        recording = self.recording
        summary = {"engine": self.engine, "audio": asdict(recording.quality), "speech": self.spans}
        (folder / "speech.json").write_text(json.dumps(summary, indent=1) + "\n")
        spoken = np.repeat(recording.speech, FRAME_STEP)
        with (folder / "speech.wav").open("wb") as file:
            soundfile.write(file, recording.samples[: len(spoken)][spoken], SAMPLE_RATE)
        np.save(folder / "features.npy", self.features)
        np.savez(folder / "model.npz", allow_pickle=False, **self.model)


def inspect(engine: Engine, decoded: Recording) -> Inspection:
    """As if the recording were enrolled."""
    recording = as_stored(decoded)
    recording.require_speech()
    used = in_band(recording, Band.shared_by([recording]))
    if isinstance(engine, ClassicEngine):
        features = engine.features(used)
        model = engine.parameters([used])
        return Inspection(engine.name, recording, features, features[loud_speech(used)], model)
    embedding = engine.voiceprint([used])
    return Inspection(engine.name, recording, used.filterbank, None, {"embedding": embedding})
