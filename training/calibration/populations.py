"""Groups of training speakers who could share a collection, and what they might be heard to say."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import signal

from app.audio.recording import Recording
from app.features.frames import SAMPLE_RATE, Floats
from training import augment, corpus

ENROLLED_SECONDS = 20
CORPORA = ("arabic", "commands", "crema", "libri", "ocean")
ONE_ROOM = "libri in one room"
OWN_ROOMS = "libri in own rooms"
UNFAMILIAR_SPEAKERS = 30
# Voices that a network has never heard the like of all sound alike to it.
UNFAMILIAR = {
    "crema backward": lambda voice: voice[::-1].copy(),
    "libri faster": lambda voice: signal.resample_poly(voice, 10, 13),
    "libri slower": lambda voice: signal.resample_poly(voice, 13, 10),
    "libri overdriven": lambda voice: np.tanh(2 * voice / voice.std()) / 10,
}


@dataclass(frozen=True)
class Speaker:
    name: str  # a reader is in three populations
    enrolled: Recording
    queries: list[Recording]


def load_populations(speech: Path, folders: list[Path], most: int) -> dict[str, list[Speaker]]:
    """Up to `most` speakers of each corpus, and two more groups of readers in simulated rooms."""
    rng = np.random.default_rng(0)
    noises = corpus.read_folder(speech / "noise/train")

    def voices(members: list[Path]) -> dict[str, Floats]:
        chosen = [members[index] for index in rng.permutation(len(members))[:most]]
        return {folder.name: np.concatenate(corpus.read(folder)) for folder in chosen}

    corpora = {name: list(group) for name, group in groupby(folders, corpus.corpus_of)}
    groups = {name: voices(members) for name, members in corpora.items()}
    groups[ONE_ROOM] = {name: _in_room(v, 0) for name, v in voices(corpora["libri"]).items()}
    readers = enumerate(voices(corpora["libri"]).items(), 1)
    groups[OWN_ROOMS] = {name: _in_room(voice, room) for room, (name, voice) in readers}
    return {name: _speakers(group, noises, rng) for name, group in groups.items()}


def load_unfamiliar(speech: Path, folders: list[Path]) -> dict[str, list[Speaker]]:
    """For a network that was trained on these corpora, and so is at home in all of them."""
    rng = np.random.default_rng(0)
    noises = corpus.read_folder(speech / "noise/train")
    groups = {}
    for name, change in UNFAMILIAR.items():
        members = [f for f in folders if name.startswith(corpus.corpus_of(f))][:UNFAMILIAR_SPEAKERS]
        voices = {f"{f.name} {name}": change(np.concatenate(corpus.read(f))) for f in members}
        groups[name] = _speakers(voices, noises, rng)
    return groups


def _in_room(voice: Floats, room: int) -> Floats:
    """Each room has its own echoes, microphone and background."""
    rng = np.random.default_rng(room)
    heard = augment.through_microphone(augment.in_room(voice, rng), rng)
    return augment.with_noise(heard, augment.coloured_noise(8 * SAMPLE_RATE, rng), rng, snr_db=25)


def _speakers(voices: dict[str, Floats], noises: list[Floats], rng: Generator) -> list[Speaker]:
    speakers = []
    for name, voice in voices.items():
        first, rest = np.split(voice, [min(ENROLLED_SECONDS * SAMPLE_RATE, len(voice) * 2 // 3)])
        speakers.append(Speaker(name, Recording(first), _queries(rest, noises, rng)))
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
