"""A server process with people enrolled, for the benchmarks of timelines and streams."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from app.audio.decoding import decode
from app.features.frames import SAMPLE_RATE, Floats
from app.settings import Settings
from benchmarks.servers import SERVE, Server, running

NUM_ENROLLED = 20
ENROLL_SECONDS = 20


@dataclass(frozen=True)
class Person:
    name: str
    enrollment: Floats
    sessions: list[Floats]  # other than the one that was enrolled


def run(description: str, *parts: Callable[[Server, str, Path], None]) -> None:
    """Each part that the command line asks for, with each engine, on a server of its own."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds speech/ and tools/")
    parser.add_argument("--engines", nargs="+", default=["campplus", "compact"])
    parser.add_argument("--parts", nargs="+", choices=by_name, default=by_name)
    given = parser.parse_args()
    for engine, name in product(given.engines, given.parts):
        with serve(engine) as server:
            by_name[name](server, engine, given.data)


def read(path: Path) -> Floats:
    with path.open("rb") as file:
        return decode(file).samples


def read_people(folder: Path, most: int | None = None) -> list[Person]:
    """Each is enrolled from their longest session, and speaks from the others."""
    people = []
    for speaker in sorted(folder.iterdir()):
        if len(people) == most:
            break
        sessions = [
            np.concatenate([read(path) for path in sorted(session.iterdir())])
            for session in sorted(speaker.iterdir())
        ]
        longest, *others = sorted(sessions, key=len, reverse=True)
        if others:
            people.append(Person(speaker.name, longest[: ENROLL_SECONDS * SAMPLE_RATE], others))
    return people


def galleries(people: list[Person], count: int) -> Iterator[tuple[str, list[Person], list[Person]]]:
    """Collections, each with whom to enroll and who stays a stranger."""
    for seed in range(count):
        shuffled = [people[index] for index in np.random.default_rng(seed).permutation(len(people))]
        yield f"gallery-{seed}", shuffled[:NUM_ENROLLED], shuffled[NUM_ENROLLED:]


def enroll(server: Server, people: list[Person], collection: str) -> None:
    for person in people:
        server.post("/speakers", person.enrollment, name=person.name, collection=collection)


@contextmanager
def serve(engine: str) -> Iterator[Server]:
    """With empty data of its own, and the models that are installed in VOICEID_DATA_DIR."""
    with TemporaryDirectory() as data:
        if (models := Settings().models_dir).is_dir():
            Path(data, "models").symlink_to(models)
        with running(SERVE, {"data_dir": data, "engine": engine}) as server:
            yield server
