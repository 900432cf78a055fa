"""Training examples: random crops of speech, each in new surroundings.

Most training speakers were recorded once. Unless the surroundings keep changing, the network
learns to tell their rooms and microphones apart instead of their voices.
"""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from scipy import fft

from app.audio.bandwidth import telephone_band
from app.features.filterbank import NUM_BANDS
from app.features.frames import FRAME_LENGTH, FRAME_STEP, SAMPLE_RATE, Floats
from training import augment, corpus
from training.compact import speech
from training.compact.pitch import pitch_shift

# A voice played faster or slower sounds like someone else, so each speed is a class of its own.
SPEEDS = (0.82, 0.91, 1.0, 1.1, 1.21)
SPEED_SHARES = (0.14, 0.22, 0.28, 0.22, 0.14)
MOST_PITCH_SHIFT_PERCENT = 18
# Sentences teach more than single words do.
CORPUS_WEIGHTS = {"libri": 1.5, "ocean": 0.7, "crema": 1.6, "commands": 0.9, "arabic": 0.5}
NUM_ROOMS = 2000
ROOM_SHARE = 0.4
NOISE_SHARE = 0.55
NARROW_SHARE = 0.18
CALL_SHARE = 0.6  # of the narrow crops; the service narrows the others itself


class Examples:
    def __init__(self, speech_folder: Path, rng: Generator) -> None:
        speakers = corpus.held_in(speech_folder / "train")
        self.voices = [np.concatenate(speech.sessions_of(speaker)) for speaker in speakers]
        self.corpora = [corpus.corpus_of(speaker) for speaker in speakers]
        weights = np.array([CORPUS_WEIGHTS[name] for name in self.corpora])
        weights *= np.array([len(voice) for voice in self.voices]) ** 0.85
        self.voice_shares = weights / weights.sum()
        self.rooms = [augment.room_response(rng) for _ in range(NUM_ROOMS)]
        self.noises = self._noises(corpus.read_folder(speech_folder / "noise/train"), rng)
        self._room_spectrum = cache(self._room_spectrum)

    def batch(self, size: int, frames: int, rng: Generator) -> tuple[torch.Tensor, torch.Tensor]:
        """Features (size, frames, NUM_BANDS) and their classes (size,)."""
        voices = rng.choice(len(self.voices), size, p=self.voice_shares)
        speeds = rng.choice(len(SPEEDS), size, p=SPEED_SHARES)
        crops = [
            self.degraded(self.voices[voice], SPEEDS[speed], frames, rng)
            for voice, speed in zip(voices, speeds, strict=True)
        ]
        batch = np.stack([varied(crop, rng) for crop in crops])
        return torch.from_numpy(batch), torch.from_numpy(voices * len(SPEEDS) + speeds)

    def degraded(self, voice: Floats, speed: float, frames: int, rng: Generator) -> Floats:
        """The features of a random crop of the voice, in random surroundings."""
        length = FRAME_LENGTH + (frames - 1) * FRAME_STEP
        samples = self._played(voice, speed, length, rng)
        if rng.random() < NOISE_SHARE:
            noise = self.noises[rng.integers(len(self.noises))]
            samples = augment.with_noise(samples, noise, rng, snr_db=rng.triangular(0, 5, 35))
        if rng.random() < NARROW_SHARE:
            samples = narrowed(samples, rng)
        return speech.features(samples, rng.uniform(-34, -16))

    def _played(self, voice: Floats, speed: float, length: int, rng: Generator) -> Floats:
        """One pair of transforms both changes the speed and adds the room."""
        size = fft.next_fast_len(length, real=True)
        crop = augment.excerpt(voice, fft.next_fast_len(round(size * speed)), rng)
        spectrum = fft.rfft(crop)[: size // 2 + 1]
        if rng.random() < ROOM_SHARE:
            spectrum *= self._room_spectrum(rng.integers(NUM_ROOMS), size)[: len(spectrum)]
        return fft.irfft(spectrum, size)[:length]

    def _room_spectrum(self, room: int, size: int) -> np.ndarray:
        return fft.rfft(self.rooms[room], size)

    def _noises(self, recorded: list[Floats], rng: Generator) -> list[Floats]:
        length = 5 * SAMPLE_RATE
        return [
            *recorded,
            *(augment.through_microphone(noise, rng, spread_db=8) for noise in 3 * recorded),
            *(augment.coloured_noise(length, rng) for _ in range(300)),
            *(augment.babble(self.voices, length, rng) for _ in range(150)),
        ]


def narrowed(samples: Floats, rng: Generator) -> Floats:
    """As the service prepares a call, or a full-band recording that is to meet one."""
    if rng.random() > CALL_SHARE:
        return telephone_band(samples)
    call = augment.by_telephone(
        augment.at_level(samples, rng.uniform(-36, -18)),
        low_hz=rng.choice([50, 200, 300, 300, 300]),
        high_hz=rng.choice([3400, 3400, 3900]),
        mu_law=rng.random() < 0.6,
    )
    return telephone_band(call, keep_bass=True)


def varied(crop: Floats, rng: Generator) -> Floats:
    """Vary the pitch, and the contrast as compressors and noise gates do; blank a few bands."""
    crop = crop @ pitch_shift(round(MOST_PITCH_SHIFT_PERCENT * rng.triangular(-1, 0, 1)))
    crop *= np.linspace(*rng.uniform(0.88, 1.12, 2), NUM_BANDS, dtype=np.float32)
    if rng.random() < 0.5:
        low = rng.integers(NUM_BANDS)
        crop[:, low : low + rng.integers(1, 11)] = 0
    return crop
