"""What all the measurements share: the speech, the models, and data folders that start empty."""

import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from app.audio.recording import Recording
from app.audio.vad import dilate
from app.engines.neural.engine import MARGIN_FRAMES
from app.features.frames import FRAME_STEP, SAMPLE_RATE, Floats
from app.scoring.registry import Registry
from benchmarks.enrolled import Person, read_people
from benchmarks.servers import VOICEID, Server, environment
from tests.audio.media import wav

NUM_PEOPLE = 20
NUM_ENROLLED = 10
LENGTHS = (1, 3, 30, 300)
LENGTHS_TITLE = "1 s / 3 s / 30 s / 5 min"

Variables = Mapping[str, object]  # settings, by their names without VOICEID_


@dataclass
class Workbench:
    public: Path
    scratch: Path

    @cached_property
    def people(self) -> list[Person]:
        return read_people(self.public / "speech/eval", NUM_PEOPLE)

    @cached_property
    def clips(self) -> list[Floats]:
        """Three seconds of each enrolled person."""
        return [speech(person, 3) for person in self.people[:NUM_ENROLLED]]

    @cached_property
    def files(self) -> list[bytes]:
        return [wav(clip) for clip in self.clips]

    @cached_property
    def install_seconds(self) -> float:
        checkpoint = self.public / "models/campplus_cn_en_common.pt"
        return command({"data_dir": self.scratch}, "models", "add", "campplus", checkpoint)

    @cached_property
    def registry(self) -> Registry:
        _ = self.install_seconds
        command({"data_dir": self.scratch}, "models", "pull", "segmentation")
        return Registry(self.scratch / "models")

    def empty_data(self, **settings: object) -> Variables:
        """With campplus and segmentation installed."""
        folder = Path(mkdtemp(dir=self.scratch))
        (folder / "models").symlink_to(self.registry.models.folder)
        return {"data_dir": folder, **settings}

    def enroll(self, server: Server) -> None:
        for person in self.people[:NUM_ENROLLED]:
            server.post("/speakers", speech(person, 10), name=person.name)


def speech(person: Person, seconds: int) -> Floats:
    """With no pause that voiceid would skip and a peer would not. It repeats to fill the time."""
    recording = Recording(np.concatenate(person.sessions)[: 40 * SAMPLE_RATE])
    kept = dilate(recording.speech, MARGIN_FRAMES // 3)
    steps = recording.samples[: len(kept) * FRAME_STEP].reshape(len(kept), -1)
    return np.resize(steps[kept], seconds * SAMPLE_RATE)


def command(settings: Variables, *arguments: object) -> float:
    """Run `voiceid`, and return the seconds from its start to its exit."""
    started = time.perf_counter()
    subprocess.run(
        [*VOICEID, *map(str, arguments)],
        env=environment(settings),
        input=b"",
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return time.perf_counter() - started
