"""The training speech, laid out as CORPUS-SPEAKER/SESSION/FILE, and who is kept out of training."""

from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from app.features.frames import SAMPLE_RATE, Floats

AUDIO_SUFFIXES = {".flac", ".opus", ".wav"}
HOLD_OUT_EVERY = 8


def speakers(root: Path) -> list[Path]:
    """Every speaker's folder, sorted by name."""
    return _subfolders(root)


def corpus_of(speaker: Path) -> str:
    return speaker.name.partition("-")[0]


def held_out(root: Path) -> list[Path]:
    """The speakers that `compact` never hears, so that they can play strangers.

    They are every eighth speaker of each corpus, and everyone with several sessions: only those
    show how a voice changes from one recording to the next.
    """
    return [
        speaker
        for _, members in groupby(speakers(root), corpus_of)
        for index, speaker in enumerate(members)
        if index % HOLD_OUT_EVERY == 0 or len(_subfolders(speaker)) > 1
    ]


def held_in(root: Path) -> list[Path]:
    """The speakers that `compact` learns from."""
    return sorted(set(speakers(root)) - set(held_out(root)))


def read(speaker: Path) -> list[Floats]:
    """One array of 16 kHz samples for each of the speaker's sessions."""
    return [np.concatenate(read_folder(session)) for session in _subfolders(speaker)]


def read_folder(folder: Path) -> list[Floats]:
    """One array of 16 kHz samples for each audio file, sorted by name."""
    return [read_file(path) for path in sorted(folder.iterdir()) if path.suffix in AUDIO_SUFFIXES]


def read_file(path: Path) -> Floats:
    channels, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return signal.resample_poly(channels.mean(axis=1), SAMPLE_RATE, rate).astype(np.float32)


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir())
