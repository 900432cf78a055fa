"""How a network wants its Kaldi filter banks."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from app.audio.recording import Recording
from app.errors import AppError, Problem
from app.features.filterbank import NUM_BANDS, WINDOWS, log_filterbank
from app.features.frames import Floats

Layout = Literal["frames-bands", "bands-frames"]

MAX_BANDS = 128


@dataclass(frozen=True)
class FrontEnd:
    """The options in which exports differ. All take 25 ms frames of 16 kHz audio, 10 ms apart."""

    bands: int = NUM_BANDS
    window: str = "povey"
    sample_scale: float = 1.0
    """What full scale is: 1, or 32768 for a network that was trained on 16-bit integers."""
    remove_mean: bool = True
    layout: Layout = "frames-bands"
    """The input's axes after the batch axis."""

    def __post_init__(self) -> None:
        for valid, rule in [
            (3 <= self.bands <= MAX_BANDS, f"number of bands must be 3 to {MAX_BANDS}"),
            (self.window in WINDOWS, f"window must be one of {', '.join(WINDOWS)}"),
            (0 < self.sample_scale <= 2**31, "sample scale must be above 0 and at most 2^31"),
            (self.layout in get_args(Layout), f"layout must be {' or '.join(get_args(Layout))}"),
        ]:
            if not valid:
                raise AppError(Problem.INVALID_MODEL, f"The front end's {rule}.")

    def frames(self, recording: Recording) -> Floats:
        """Shape: (num_frames, bands), on the same grid as `recording.speech`."""
        if self == FrontEnd(layout=self.layout):
            return recording.filterbank
        return log_filterbank(
            recording.samples, num_bands=self.bands, window=self.window, gain=self.sample_scale
        )

    def batch(self, frames: Floats) -> Floats:
        """Turn frames into the network's input, a batch of one."""
        if self.remove_mean:
            frames = frames - frames.mean(axis=0)
        oriented = frames if self.layout == "frames-bands" else frames.T
        return np.ascontiguousarray(oriented[None], np.float32)


PRESETS = {
    "wespeaker": FrontEnd(window="hamming", sample_scale=32768.0),
    "3d-speaker": FrontEnd(),
}
