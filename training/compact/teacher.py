"""Resemblyzer's view of each training voice: it has heard thousands of people in many sessions."""

import math
from importlib.metadata import distribution

import numpy as np
import torch
from scipy import fft, signal
from torch import Tensor, nn
from torch.nn import functional

from app.features.frames import FRAME_LENGTH, FRAME_STEP, SAMPLE_RATE, Floats
from training.compact.examples import SPEEDS

NUM_BANDS = 40
SIZE = 256
WINDOW_LENGTH = 25_920  # about the 1.6 s that it was trained on
MOST_WINDOWS = 8


class Teacher(nn.Module):
    """Resemblyzer's encoder. Shapes: (..., num_samples) -> (..., SIZE), of unit length."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(NUM_BANDS, SIZE, 3, batch_first=True)
        self.linear = nn.Linear(SIZE, SIZE)
        self.filters = slaney_filters()
        weights = distribution("resemblyzer").locate_file("resemblyzer/pretrained.pt")
        self.load_state_dict(torch.load(weights, "cpu")["model_state"], strict=False)

    @torch.no_grad()
    def forward(self, samples: Tensor) -> Tensor:
        frames = samples.unfold(-1, FRAME_LENGTH, FRAME_STEP) * torch.hann_window(FRAME_LENGTH)
        spectra = torch.fft.rfft(frames)
        mels = (spectra.real**2 + spectra.imag**2) @ self.filters
        with torch.autocast("cpu", torch.bfloat16):
            outputs, _ = self.lstm(mels.flatten(0, -3))
        embeddings = functional.normalize(self.linear(outputs[:, -1].float()).relu())
        return embeddings.unflatten(0, samples.shape[:-1])


def describe(voices: list[Floats]) -> Tensor:
    """A centred unit vector for each class. Shape: (len(voices) * len(SPEEDS), SIZE)."""
    teacher = Teacher()
    means = [teacher(windows(voice)).mean(dim=1) for voice in voices]
    directions = functional.normalize(torch.cat(means))
    return functional.normalize(directions - directions.mean(dim=0))


def windows(voice: Floats) -> Tensor:
    """Evenly spread stretches at each speed. Shape: (len(SPEEDS), count, WINDOW_LENGTH)."""
    count = min(MOST_WINDOWS, math.ceil(len(voice) / WINDOW_LENGTH))
    at_speeds = []
    for speed in SPEEDS:
        length = fft.next_fast_len(round(WINDOW_LENGTH * speed))
        looped = np.resize(voice, max(len(voice), length))
        starts = np.linspace(0, len(looped) - length, count).astype(int)
        stretches = np.stack([looped[start : start + length] for start in starts])
        at_speeds.append(signal.resample(stretches, WINDOW_LENGTH, axis=1))
    return torch.from_numpy(np.stack(at_speeds))


def slaney_filters() -> Tensor:
    """Triangles of equal area on a scale that is linear to 1 kHz and logarithmic above."""
    growth = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / growth, NUM_BANDS + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * growth))
    hertz = np.fft.rfftfreq(FRAME_LENGTH, 1 / SAMPLE_RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    filters = [np.interp(hertz, corner, [0, 2 / np.ptp(corner), 0]) for corner in corners]
    return torch.tensor(np.transpose(filters), dtype=torch.float32)
