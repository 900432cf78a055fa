"""Banks of speech and of noise as mel powers, and the labelled mixtures made from them.

The labels are model-labelled: they come from the energy of the speech before it is degraded.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from app.audio.vad import dilate
from app.features.filterbank import NUM_BANDS, log_filterbank, mel_filters
from app.features.frames import FFT_SIZE, FRAME_LENGTH, FRAME_STEP, SAMPLE_RATE, Floats
from training import augment, corpus
from training.detector.sounds import made_up_sound

STRIDE = 2  # Every dilation is even, so the network never mixes even frames with odd ones.
CLIP_FRAMES = 300
CLIP_SAMPLES = (CLIP_FRAMES - 1) * FRAME_STEP + FRAME_LENGTH
SPEAKERS_AND_CLIPS = {
    "arabic": (30, 6),
    "commands": (500, 1),
    "crema": (60, 12),
    "libri": (220, 6),
    "ocean": (220, 5),
}
NOISE_VARIANTS = 20
MADE_UP_SOUNDS = 1200
UNSURE = -1
DECIBEL = np.log(10) / 10
BAND_HZ = np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE)[mel_filters(NUM_BANDS).argmax(axis=0)]


@dataclass(frozen=True)
class Bank:
    """Clips of equal power. Shapes: (num_clips, num_steps, NUM_BANDS), and no bands for labels."""

    speech: Floats
    labels: np.ndarray
    noise: Floats
    hiss: Floats


def build_bank(speakers: Sequence[Path], noises: Sequence[Floats], rng: Generator) -> Bank:
    speech, labels = zip(*_speech_clips(speakers, rng), strict=True)
    recorded = (_varied(noise, rng) for noise in noises for _ in range(NOISE_VARIANTS))
    made_up = (made_up_sound(CLIP_SAMPLES, rng) for _ in range(MADE_UP_SOUNDS))
    noise = [_powers(sound, rng) for sounds in (recorded, made_up) for sound in sounds]
    hiss = [_powers(augment.coloured_noise(CLIP_SAMPLES, rng), rng) for _ in range(200)]
    return Bank(np.stack(speech), np.stack(labels), np.stack(noise), np.stack(hiss))


def mixtures(bank: Bank, count: int, steps: int, rng: Generator) -> tuple[Floats, np.ndarray]:
    """Log filter banks and their labels. Half of the clips hold no speech."""

    def crops(clips: Floats) -> tuple[np.ndarray, np.ndarray]:
        starts = rng.integers(clips.shape[1] - steps + 1, size=(count, 1))
        return rng.integers(len(clips), size=(count, 1)), starts + np.arange(steps)

    def gains(low_db: float, high_db: float, chance: float) -> Floats:
        levels = np.exp(DECIBEL * rng.uniform(low_db, high_db, (count, 1, 1)))
        return (levels * (rng.random((count, 1, 1)) < chance)).astype(np.float32)

    spoken = slice(count // 2)
    rows, columns = (index[spoken] for index in crops(bank.speech))
    speech = bank.speech[rows, columns]
    noise_gains = gains(0, 0, 1)
    noise_gains[spoken] = gains(-20, 2, 0.5)[spoken]
    powers = bank.noise[crops(bank.noise)] * noise_gains
    powers += bank.hiss[crops(bank.hiss)] * gains(-50, -3, 0.5)
    labels = np.zeros((count, steps), np.int8)
    buried = (speech > 2 * powers[spoken]).sum(axis=2) < 3
    labels[spoken] = bank.labels[rows, columns]
    labels[spoken][buried & (labels[spoken] == 1)] = UNSURE
    powers[spoken] += speech
    powers *= _responses(count, rng)
    powers += powers.max(axis=(1, 2), keepdims=True) * gains(-70, -45, 0.3) + 1e-9
    return np.log(powers), labels


def _speech_clips(speakers: Sequence[Path], rng: Generator) -> Iterator[tuple[Floats, np.ndarray]]:
    taken: Counter[str] = Counter()
    for index in rng.permutation(len(speakers)):
        name = corpus.corpus_of(speakers[index])
        max_speakers, num_clips = SPEAKERS_AND_CLIPS[name]
        taken[name] += 1
        if taken[name] > max_speakers:
            continue
        voice = np.concatenate(corpus.read(speakers[index]))
        for _ in range(num_clips):
            clip = _at_speed(voice, rng.uniform(0.88, 1.12), rng)
            labels = _energy_labels(clip)
            if rng.random() < 0.15:  # a noise gate, or a codec that sends nothing in pauses
                is_open = np.repeat(dilate(labels == 1, 3), FRAME_STEP)
                clip = clip * np.pad(is_open, (0, len(clip) - len(is_open)), "edge")
            yield _powers(clip, rng), labels[::STRIDE]


def _energy_labels(clip: Floats) -> np.ndarray:
    """Speech is near the loud frames and well above the quiet ones. Its edges are left unsure."""
    powers = np.exp(log_filterbank(augment.at_level(clip, -20)))
    levels = np.log(powers[:, 3:].sum(axis=1)) / DECIBEL
    quiet, loud = np.quantile(levels, [0.05, 0.97])
    threshold = np.clip(quiet + 8, loud - 33, loud - 15)
    speech = (levels > threshold) & dilate(levels > loud - 14, 20)
    speech = ~dilate(~dilate(speech, 4), 4)
    unsure = dilate(speech, 3) | (dilate(speech, 15) & (levels > threshold - 4))
    return np.where(speech, 1, np.where(unsure, UNSURE, 0)).astype(np.int8)


def _varied(noise: Floats, rng: Generator) -> Floats:
    varied = _at_speed(noise, np.exp(rng.uniform(-0.35, 0.3)), rng)
    return varied[::-1].copy() if rng.random() < 0.2 else varied


def _at_speed(samples: Floats, speed: float, rng: Generator) -> Floats:
    piece = augment.excerpt(samples, int(CLIP_SAMPLES * speed) + 2, rng)
    places = np.arange(CLIP_SAMPLES) * speed
    return np.interp(places, np.arange(len(piece)), piece).astype(np.float32)


def _powers(clip: Floats, rng: Generator) -> Floats:
    heard = augment.in_room(clip, rng) if rng.random() < 0.35 else clip
    return np.exp(log_filterbank(augment.at_level(heard, 0))[::STRIDE])


def _responses(count: int, rng: Generator) -> Floats:
    """Random microphones, a quarter of them behind a telephone line. Shape: (count, 1, bands)."""
    ripples = np.cos(np.outer(np.arange(1, 7), np.linspace(0, np.pi, NUM_BANDS)))
    colours = np.exp(DECIBEL * rng.normal(0, [5, 3, 2, 2, 1.5, 1.5], (count, 6)) @ ripples)
    narrow = rng.random((count, 1)) < 0.25
    low = np.where(narrow, rng.uniform(1, 400, (count, 1)), rng.uniform(1, 120, (count, 1)))
    high = np.where(narrow, rng.uniform(3200, 4000, (count, 1)), rng.uniform(5e3, 2e4, (count, 1)))
    band = (
        1 / (1 + (low / BAND_HZ) ** 8) / (1 + (BAND_HZ / high) ** rng.uniform(20, 80, (count, 1)))
    )
    return (colours * band)[:, None].astype(np.float32)
