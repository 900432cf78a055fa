"""Made-up sounds that are not speech: hum, beeps, sirens, tunes, knocks and gusts."""

import numpy as np
from numpy.random import Generator

from app.features.frames import SAMPLE_RATE, Floats
from training import augment

WAVE_POINTS = 2048


def made_up_sound(length: int, rng: Generator) -> Floats:
    if rng.random() < 0.35:
        return augment.coloured_noise(length, rng) * _envelope(length, rng)
    envelope = _envelope(length, rng)
    voices = [_tone(_pitch(length, rng), rng) for _ in range(rng.choice([1, 1, 2, 3]))]
    return np.sum(voices, axis=0) * envelope


def _log_uniform(low: float, high: float, rng: Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _pitch(length: int, rng: Generator) -> np.ndarray:
    """Hertz at each sample: mains hum, a steady tone, a tune, or a wail above a voice's range."""
    times = np.arange(length) / SAMPLE_RATE
    match rng.integers(5):
        case 0:
            return np.full(length, rng.choice([50, 60, 100, 120]))
        case 1:
            return np.full(length, _log_uniform(80, 4000, rng))
        case 2:
            notes = _log_uniform(130, 900, rng) * 2 ** (rng.integers(13, size=64) / 12)
            return notes[(times / rng.uniform(0.12, 0.8)).astype(int)]
        case 3:
            return np.geomspace(_log_uniform(50, 6000, rng), _log_uniform(50, 6000, rng), length)
    swing = rng.uniform(0.02, 0.4) * np.sin(2 * np.pi * _log_uniform(0.2, 8, rng) * times)
    return _log_uniform(550, 3000, rng) * np.exp(swing)


def _tone(pitch: np.ndarray, rng: Generator) -> Floats:
    count = int(min(rng.choice([1, 1, 3, 8, 30, 100]), SAMPLE_RATE / 2 / pitch.max()))
    harmonics = rng.lognormal(0, 0.7, count) / np.arange(1, count + 1) ** rng.uniform(0, 2)
    wave = np.fft.irfft(np.r_[0, 1j * harmonics], WAVE_POINTS)
    places = np.cumsum(pitch) / SAMPLE_RATE % 1 * WAVE_POINTS
    tone = np.interp(places, np.arange(WAVE_POINTS + 1), np.r_[wave, wave[0]])
    return augment.at_level(tone.astype(np.float32), -30)


def _envelope(length: int, rng: Generator) -> Floats:
    """Steady, switched on and off, struck, or swelling."""
    cycles = np.arange(length, dtype=np.float32) / SAMPLE_RATE * _log_uniform(0.3, 6, rng)
    phase = (cycles + rng.random()) % 1
    match rng.integers(5):
        case 0:
            return (phase < rng.uniform(0.2, 0.8)).astype(np.float32)
        case 1:
            return np.exp(-phase * _log_uniform(2, 40, rng))
        case 2:
            return 1 + rng.uniform(0.3, 1) * np.sin(2 * np.pi * phase)
    return np.ones(length, np.float32)
