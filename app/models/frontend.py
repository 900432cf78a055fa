"""What an embedder takes in place of audio.

`frames` gives a row for each 10 ms frame of a recording, so that callers can drop pauses and cut
windows alike for every model. `features` turns a window of those rows into the network's input.
"""

from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field

from app.audio.recording import Recording
from app.features.filterbank import NUM_BANDS, log_filterbank
from app.features.frames import FRAME_LENGTH, FRAME_STEP, Floats, split_frames
from app.features.melspectrogram import log_mel_spectrogram

type Bands = Annotated[int, Field(ge=3, le=128)]
type Layout = Literal["frames-bands", "bands-frames"]
type SampleScale = Annotated[float, Field(gt=0, le=2**31)]
type FrontEnd = Kaldi | Nemo | Waveform

NEMO_DEVIATION_GUARD = np.float32(1e-5)


class Kaldi(BaseModel, frozen=True, extra="forbid"):
    """Kaldi's log mel filter banks."""

    kind: Literal["kaldi"] = "kaldi"
    bands: Bands = NUM_BANDS
    window: Literal["povey", "hamming", "hanning"] = "povey"
    sample_scale: SampleScale = 1.0
    """What full scale is: 1, or 32768 for a network that was trained on 16-bit integers."""
    remove_mean: bool = True
    layout: Layout = "frames-bands"

    def frames(self, recording: Recording) -> Floats:
        if (self.bands, self.window, self.sample_scale, self.remove_mean) == RECORDINGS_OWN:
            return recording.filterbank
        return log_filterbank(
            recording.samples, num_bands=self.bands, window=self.window, gain=self.sample_scale
        )

    def features(self, frames: Floats) -> Floats:
        if self.remove_mean:
            frames = frames - frames.mean(axis=0)
        return frames if self.layout == "frames-bands" else frames.T


class Nemo(BaseModel, frozen=True, extra="forbid"):
    """NeMo's log mel spectrogram, with each band standardized over the window."""

    kind: Literal["nemo"] = "nemo"
    bands: Bands = NUM_BANDS
    layout: Layout = "bands-frames"

    def frames(self, recording: Recording) -> Floats:
        return Waveform().frames(recording)

    def features(self, frames: Floats) -> Floats:
        mels = log_mel_spectrogram(frames.ravel(), num_bands=self.bands)
        mels = (mels - mels.mean(axis=0)) / (mels.std(axis=0, ddof=1) + NEMO_DEVIATION_GUARD)
        return mels if self.layout == "frames-bands" else mels.T


class Waveform(BaseModel, frozen=True, extra="forbid"):
    """The samples themselves, for a network that computes its own features."""

    kind: Literal["waveform"] = "waveform"
    sample_scale: SampleScale = 1.0

    def frames(self, recording: Recording) -> Floats:
        """The middle 10 ms of each frame, so that neighbouring rows join up."""
        margin = (FRAME_LENGTH - FRAME_STEP) // 2
        return split_frames(recording.samples)[:, margin:-margin]

    def features(self, frames: Floats) -> Floats:
        return frames.ravel() * np.float32(self.sample_scale)


RECORDINGS_OWN = (NUM_BANDS, "povey", 1, True)  # the options that `Recording.filterbank` serves
PRESETS: dict[str, FrontEnd] = {
    "3d-speaker": Kaldi(),
    "wespeaker": Kaldi(window="hamming", sample_scale=32768),
    "nemo": Nemo(),
    "waveform": Waveform(),
}
