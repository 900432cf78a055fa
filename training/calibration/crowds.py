"""Groups of training speakers who could share a collection, and what they might be heard to say."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.random import Generator

from app.audio.recording import Recording
from app.features.frames import SAMPLE_RATE, Floats
from training import augment, corpus

ENROLLED_SECONDS = 20
ONE_ROOM = "libri in one room"
OWN_ROOMS = "libri in own rooms"


@dataclass(frozen=True)
class Speaker:
    enrolled: Recording
    queries: list[Recording]


def load_crowds(speech: Path, folders: list[Path], most: int) -> dict[str, list[Speaker]]:
    """Up to `most` speakers of each corpus, and two more crowds of readers in simulated rooms."""
    rng = np.random.default_rng(0)
    noises = corpus.read_folder(speech / "noise/train")

    def voices(members: list[Path]) -> list[Floats]:
        chosen = rng.permutation(len(members))[:most]
        return [np.concatenate(corpus.read(members[index])) for index in chosen]

    corpora = {name: list(group) for name, group in groupby(folders, corpus.corpus_of)}
    crowds = {name: voices(members) for name, members in corpora.items()}
    crowds[ONE_ROOM] = [_in_room(voice, 0) for voice in voices(corpora["libri"])]
    crowds[OWN_ROOMS] = [_in_room(v, room) for room, v in enumerate(voices(corpora["libri"]), 1)]
    return {name: _speakers(crowd, noises, rng) for name, crowd in crowds.items()}


def _in_room(voice: Floats, room: int) -> Floats:
    """Each room has its own echoes, microphone and background."""
    rng = np.random.default_rng(room)
    heard = augment.through_microphone(augment.in_room(voice, rng), rng)
    return augment.with_noise(heard, augment.coloured_noise(8 * SAMPLE_RATE, rng), rng, snr_db=25)


def _speakers(voices: list[Floats], noises: list[Floats], rng: Generator) -> list[Speaker]:
    parts = [np.split(v, [min(ENROLLED_SECONDS * SAMPLE_RATE, len(v) * 2 // 3)]) for v in voices]
    speakers = [Speaker(Recording(first), _queries(rest, noises, rng)) for first, rest in parts]
    return [speaker for speaker in speakers if speaker.enrolled.speech_seconds >= 1]


def _queries(voice: Floats, noises: list[Floats], rng: Generator) -> list[Recording]:
    def say(seconds: float) -> Floats:
        return augment.excerpt(voice, min(int(seconds * SAMPLE_RATE), len(voice)), rng)

    noise = noises[rng.integers(len(noises))]
    heard = [
        *(say(seconds) for seconds in (0.5, 1, 1, 1.5, 3, 3, 3, 9)),
        *(augment.by_telephone(say(seconds)) for seconds in (1, 3, 3)),
        augment.with_noise(say(3), noise, rng, snr_db=rng.uniform(3, 15)),
        augment.in_room(say(3), rng),
    ]
    return [query for query in map(Recording, heard) if query.speech_seconds >= 0.2]
