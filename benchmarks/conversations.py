"""Measure timelines and `focus`, and print the rows of docs/timeline.md.

    python -m benchmarks.conversations DATA

DATA holds speech/ and tools/. The models are those that are installed in VOICEID_DATA_DIR.
"""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from app.features.frames import SAMPLE_RATE, Floats
from benchmarks.accuracy import row, tool
from benchmarks.enrolled import Person, enroll, galleries, read_people, run
from benchmarks.servers import Server
from tests.support import mixed

FIGURES = ("der", "missed", "false_alarm", "confused", "named", "misnamed")
TURN_SECONDS = (2, 8)
PAUSE_SECONDS = (0.2, 1)
NO_PAUSE_SHARE = 0.4
TELEVISION_GAIN = 10 ** (-10 / 20)


@contextmanager
def made_conversations(data: Path) -> Iterator[Path]:
    """Of the readers on whom no setting was chosen."""
    with TemporaryDirectory() as folder:
        sources = data / "speech/talkers", data / "speech/turns"
        tool(data, "conversations.py", "make", *sources, folder, "--half=test")
        yield Path(folder)


def conversations(server: Server, engine: str, data: Path) -> None:
    speech = data / "speech"
    with made_conversations(data) as talks:
        for folder in (talks, speech / "meetings"):
            scored = tool(data, "conversations.py", "score", server.http.base_url, folder, "--json")
            for kind, figures in json.loads(scored).items():
                row(f"`{engine}`", kind, *(figures[key] for key in FIGURES))


def turns(voices: list[Floats]) -> Iterator[Floats]:
    """Endless turns and pauses, cut anywhere, even inside a word."""
    rng, positions, speaker = np.random.default_rng(0), [0] * len(voices), 0
    while True:
        speaker = (speaker + rng.integers(1, len(voices))) % len(voices)
        length = int(rng.uniform(*TURN_SECONDS) * SAMPLE_RATE)
        yield voices[speaker].take(positions[speaker] + np.arange(length), mode="wrap")
        positions[speaker] += length
        if rng.random() > NO_PAUSE_SHARE:
            yield np.zeros(int(rng.uniform(*PAUSE_SECONDS) * SAMPLE_RATE), np.float32)


def write_long(path: Path, voices: list[Floats], seconds: int) -> None:
    spoken = turns(voices)
    with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1, "PCM_16") as file:
        while file.frames < seconds * SAMPLE_RATE:
            file.write(next(spoken).clip(-1, 1))


def hour(server: Server, engine: str, data: Path) -> None:
    """Eight readers' speech, looped."""
    collection, enrolled, strangers = next(galleries(read_people(data / "speech/eval"), 1))
    enroll(server, enrolled, collection)
    with TemporaryDirectory() as folder:
        path = Path(folder, "hour.flac")
        write_long(path, [person.sessions[0] for person in enrolled[:6] + strangers[:2]], 3600)
        started = time.perf_counter()
        voices = server.post("/timeline", path, collection=collection).json()["voices"]
    cost = f"{time.perf_counter() - started:.0f} s", f"{server.peak_megabytes():.0f} MB"
    row(f"`{engine}`", "an hour", f"{len(voices)} of 8 voices", *cost)


def focus(server: Server, engine: str, data: Path) -> None:
    """A command of 2 s, with a stranger behind it, 10 dB down, who talks on for 4 s."""
    named: dict[str, list[bool]] = {}
    for collection, enrolled, strangers in galleries(read_people(data / "speech/eval"), 4):
        enroll(server, enrolled, collection)
        for index, person in enumerate([*enrolled, *strangers]):
            television = _excerpt(strangers[(index - len(enrolled) + 1) % len(strangers)], 6)
            audio = mixed((_excerpt(person, 2), 0), (TELEVISION_GAIN * television, 0))
            for way in ({}, {"ranges": "0-2"}, {"focus": True}):
                speaker = server.post("/identify", audio, collection=collection, **way).json()[
                    "speaker"
                ]
                member = index < len(enrolled)
                named.setdefault(
                    f"{'members' if member else 'strangers'} {''.join(way)}", []
                ).append(bool(speaker) and (speaker["name"] == person.name or not member))
    row(f"`{engine}`", *(f"{kind}: {sum(hits)} of {len(hits)}" for kind, hits in named.items()))


def _excerpt(person: Person, seconds: int) -> Floats:
    samples = np.resize(person.sessions[0][SAMPLE_RATE:], seconds * SAMPLE_RATE)
    return samples / samples.std() / 20


if __name__ == "__main__":
    run(__doc__, conversations, hour, focus)
