"""What rooms, noise, microphones and telephones do to 16 kHz speech. Lengths never change."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.random import Generator
from scipy import fft, signal

from app.features.frames import SAMPLE_RATE, Floats

MU = 255
TELEPHONE_RATE = 8_000


def rms(samples: Floats) -> float:
    """The root mean square, kept above zero so that it can divide."""
    return float(np.sqrt(samples @ samples / len(samples))) + 1e-9


def at_level(samples: Floats, level_db: float) -> Floats:
    """Scale to a root mean square of `level_db` relative to full scale."""
    return samples * np.float32(10 ** (level_db / 20) / rms(samples))


def excerpt(samples: Floats, length: int, rng: Generator) -> Floats:
    """A random stretch of `length` samples. A shorter recording is looped."""
    if len(samples) < length:
        return np.resize(np.roll(samples, rng.integers(len(samples))), length)
    start = rng.integers(len(samples) - length + 1)
    return samples[start : start + length]


def room_response(rng: Generator) -> Floats:
    """A random room's impulse response, of unit energy: direct sound, echoes, diffuse tail."""
    decay_seconds = np.exp(rng.uniform(np.log(0.1), np.log(1.1)))
    times = np.arange(int(min(decay_seconds, 0.8) * SAMPLE_RATE)) / SAMPLE_RATE
    # Echoes arrive one by one at first, then ever more densely.
    density = np.minimum(1, 0.01 + (times / rng.uniform(0.01, 0.1)) ** 2)
    echoes = rng.standard_normal(len(times)) * (rng.random(len(times)) < density) / density**0.5
    lows = signal.lfilter(*signal.butter(1, rng.uniform(500, 4000), fs=SAMPLE_RATE), echoes)
    fade = 1000 ** (-times / decay_seconds)
    response = lows * fade + (echoes - lows) * fade ** rng.uniform(1, 2.5)
    response[: rng.integers(8, 160)] = 0
    response /= np.linalg.norm(response)
    response[0] = 10 ** (rng.uniform(-12, 12) / 20)
    return (response / np.linalg.norm(response)).astype(np.float32)


def in_room(samples: Floats, rng: Generator) -> Floats:
    """Reverberate in a random room, at the same level."""
    wet = signal.fftconvolve(samples, room_response(rng))[: len(samples)]
    return wet * np.float32(rms(samples) / rms(wet))


def through_microphone(samples: Floats, rng: Generator, *, spread_db: float = 5) -> Floats:
    """Colour with a random smooth frequency response, at the same level."""
    size = fft.next_fast_len(len(samples), real=True)
    mels = np.log1p(fft.rfftfreq(size, 1 / SAMPLE_RATE) / 700)
    knots_db = spread_db * (rng.standard_normal(10) + rng.normal() * np.linspace(-1, 1, 10))
    gains = 10 ** (np.interp(mels, np.linspace(0, mels[-1], 10), knots_db) / 20)
    coloured = fft.irfft(fft.rfft(samples, size) * gains.astype(np.float32), size)[: len(samples)]
    return coloured * np.float32(rms(samples) / rms(coloured))


def with_noise(samples: Floats, noise: Floats, rng: Generator, *, snr_db: float) -> Floats:
    """Add a random stretch of `noise`, `snr_db` below the samples."""
    stretch = excerpt(noise, len(samples), rng)
    return samples + stretch * np.float32(rms(samples) / rms(stretch) / 10 ** (snr_db / 20))


def coloured_noise(length: int, rng: Generator) -> Floats:
    """Steady noise of a random colour, from hiss to rumble."""
    white = rng.standard_normal(length, np.float32)
    tilted = signal.lfilter([1], [1, -rng.uniform(0, 0.99)], white).astype(np.float32)
    return through_microphone(tilted, rng, spread_db=8)


def babble(voices: Sequence[Floats], length: int, rng: Generator) -> Floats:
    """Three to eight of the voices talking at once."""
    talkers = rng.integers(len(voices), size=rng.integers(3, 9))
    return np.sum([at_level(excerpt(voices[i], length, rng), -30) for i in talkers], axis=0)


def by_telephone(
    samples: Floats, *, low_hz: float = 300, high_hz: float = 3400, mu_law: bool = True
) -> Floats:
    """Send down a telephone line (band-pass, 8 kHz, 8-bit mu-law) and return to 16 kHz."""
    passed = signal.sosfilt(_band_pass(low_hz, high_hz), samples).astype(np.float32)
    narrow = signal.resample_poly(passed, TELEPHONE_RATE, SAMPLE_RATE)
    if mu_law:
        narrow = mu_law_rounded(narrow)
    return signal.resample_poly(narrow, SAMPLE_RATE, TELEPHONE_RATE)[: len(samples)]


def mu_law_rounded(samples: Floats) -> Floats:
    """Round to the 255 levels of a mu-law codec."""
    step = np.float32(np.log1p(MU) / 127)
    codes = np.round(np.log1p(MU * np.minimum(np.abs(samples), 1)) / step)
    return np.sign(samples) * np.expm1(codes * step) / MU


@lru_cache
def _band_pass(low_hz: float, high_hz: float) -> np.ndarray:
    return signal.butter(4, [low_hz, high_hz], "band", fs=SAMPLE_RATE, output="sos")
