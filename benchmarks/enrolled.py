"""A server process with people enrolled, for the benchmarks of timelines and streams."""

import argparse
import io
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import psutil
import soundfile

from app.audio.decoding import decode
from app.features.frames import SAMPLE_RATE, Floats
from app.settings import Settings

NUM_ENROLLED = 20
ENROLL_SECONDS = 20


@dataclass(frozen=True)
class Person:
    name: str
    enrollment: Floats
    sessions: list[Floats]  # other than the one that was enrolled


@dataclass(frozen=True)
class Server:
    http: httpx.Client
    process: psutil.Process

    def post(self, path: str, audio: Floats | Path, **fields: object) -> httpx.Response:
        with audio.open("rb") if isinstance(audio, Path) else _wav(audio) as file:
            return self.http.post(path, data=fields, files={"audio": file}).raise_for_status()

    def enroll(self, people: list[Person], collection: str) -> None:
        for person in people:
            self.post("/speakers", person.enrollment, name=person.name, collection=collection)

    def processor_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def arguments(description: str, parts: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("speech", type=Path, help="the folder that holds eval/ and meetings/")
    parser.add_argument("--engines", nargs="+", default=["campplus", "compact"])
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    return parser.parse_args()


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


@contextmanager
def serve(engine: str) -> Iterator[Server]:
    """With empty data of its own, and the models that are installed in VOICEID_DATA_DIR."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with TemporaryDirectory() as data:
        if (models := Settings().models_dir).is_dir():
            Path(data, "models").symlink_to(models)
        environment = {k: v for k, v in os.environ.items() if not k.startswith("VOICEID_")}
        environment |= {"VOICEID_DATA_DIR": data, "VOICEID_ENGINE": engine}
        environment |= {"VOICEID_LOG_LEVEL": "warning"}
        command = [sys.executable, "-m", "app.cli", "serve", "--port", str(port)]
        http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=None, trust_env=False)
        with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL) as process, http:
            try:
                _wait_until_up(http, process)
                yield Server(http, psutil.Process(process.pid))
            finally:
                process.terminate()


def _wait_until_up(http: httpx.Client, process: subprocess.Popen[bytes]) -> None:
    while process.poll() is None:
        with suppress(httpx.TransportError):
            http.get("/health")
            return
        time.sleep(0.1)
    sys.exit("The server did not start.")


def _wav(samples: Floats) -> io.BytesIO:
    file = io.BytesIO()
    soundfile.write(file, samples.clip(-1, 1), SAMPLE_RATE, "PCM_16", format="WAV")
    file.seek(0)
    return file


def report(engine: str, figure: str, met: bool = True) -> bool:
    """Print a figure. Targets bind `campplus` only; other engines are shown beside it."""
    print(f"{engine:9} {figure}{'' if met else '  (short of the target)'}", flush=True)
    return met or engine != "campplus"
