"""Each command, from its start to its exit, and moving 1,000 speakers."""

from collections.abc import Iterator
from statistics import median

import numpy as np

from app.services.container import Services
from app.settings import Settings
from benchmarks.servers import SERVE, running
from benchmarks.speed.synthetic import SyntheticSpeakers
from benchmarks.speed.table import Row
from benchmarks.speed.workbench import NUM_ENROLLED, Workbench, command, speech
from tests.audio.media import wav

NUM_MOVED = 1000


def each_command(bench: Workbench) -> Iterator[Row]:
    people, clip, long = (bench.scratch / name for name in ("people", "clip.wav", "long.wav"))
    for person in bench.people[:NUM_ENROLLED]:
        for session, samples in enumerate(np.split(speech(person, 12), 2)):
            (people / person.name / str(session)).mkdir(parents=True)
            (people / person.name / f"{session}/speech.wav").write_bytes(wav(samples))
    clip.write_bytes(bench.files[0])
    long.write_bytes(wav(np.concatenate(bench.clips)))
    data, out = bench.empty_data(), bench.scratch / "out"

    def timed(work: str, *arguments: object) -> Row:
        return Row(f"`voiceid {work}", "s", [command(data, *arguments)])

    yield Row("`voiceid models add campplus`", "s", [bench.install_seconds])
    yield timed("--help`", "--help")
    yield timed("enroll --folder`, 10 people with 12 s each", "enroll", "--folder", people)
    seconds = median(command(data, "identify", clip) for _ in range(5))
    yield Row("`voiceid identify`, 3 s", "s", [seconds], published=True)
    yield timed("identify`, 20 files of 6 s", "identify", people)
    with running(SERVE, data) as server:
        yield timed("identify --url`, 3 s", "identify", clip, "--url", server.http.base_url)
    yield timed("verify`, 3 s", "verify", bench.people[0].name, clip)
    yield timed("timeline`, 30 s", "timeline", long)
    yield timed("enroll`, 3 s", "enroll", "new", clip)
    yield timed("speakers list`", "speakers", "list")
    yield timed("speakers delete`", "speakers", "delete", "new")
    yield timed("models list`", "models", "list")
    yield timed("audit`", "audit")
    yield timed("inspect`, 3 s", "inspect", clip, "--out", out)
    yield timed("evaluate`, 10 people", "evaluate", people, "--engine", "campplus", "--out", out)
    yield timed("keys create`", "keys", "create", "new")
    yield timed("keys list`", "keys", "list")
    with Services(Settings(**data, database_url=None)) as services:
        (key,) = services.keys.list_all()
    yield timed("keys revoke`", "keys", "revoke", key.id)


def transfer(bench: Workbench) -> Iterator[Row]:
    source, target = bench.empty_data(), bench.empty_data(engine="compact")
    SyntheticSpeakers(bench, "compact").fill(source, "default", NUM_MOVED, bench.clips)
    archive, size = bench.scratch / "speakers.zip", f"{NUM_MOVED:,} speakers of 3 s"
    yield Row(f"`voiceid export`, {size}", "s", [command(source, "export", archive)])
    seconds = command(target, "import", archive)
    yield Row(f"`voiceid import`, {size}, building `compact`'s voiceprints", "s", [seconds])
    for engine in ("campplus", "vq:plp"):
        seconds = command(target, "rebuild", "--engine", engine)
        yield Row(f"`voiceid rebuild`, {size}, `{engine}`", "s", [seconds])
