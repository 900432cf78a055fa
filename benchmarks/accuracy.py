"""Prints the tables of docs/accuracy.md, measured over HTTP: python -m benchmarks.accuracy DATA"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import numpy as np
from scipy import signal

from app.features.frames import SAMPLE_RATE, Floats
from benchmarks.servers import SERVE, VOICEID, Server, environment, running
from tests.audio.media import wav
from training import augment, corpus

CLASSIC = ("vq:mfcc", "vq:plp", "ggd:mfcc-pca")
FIGURES = ("top1", "eer", "best1", "named", "strangers")
STRANGERS_A_COLLECTION = 40


@dataclass
class Voice:
    enrollment: Floats
    probes: list[Floats] = field(default_factory=list)


Voices = dict[str, Voice]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds speech/, tools/ and models/")
    parser.add_argument("--engines", nargs="+", default=["campplus", "compact", *CLASSIC])
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        work = Path(folder)
        settings = {"data_dir": work / "data"}
        checkpoint = args.data / "models/campplus_cn_en_common.pt"
        install = [*VOICEID, "models", "add", "campplus", checkpoint]
        subprocess.run(install, env=environment(settings), check=True)
        for name in ("eval", "studio"):
            tool(args.data, "trials.py", args.data / "speech" / name, work / name)
        for engine in args.engines:
            with running(SERVE, settings | {"engine": engine}) as server:
                print_trials(server, engine, args.data, work)
                if engine not in CLASSIC:
                    print_scores(server, engine, work / "eval")
                    print_collections(server, engine, args.data / "speech", work / "eval")


def tool(data: Path, name: str, *arguments: object) -> bytes:
    return subprocess.check_output([sys.executable, data / "tools" / name, *map(str, arguments)])


def row(*cells: object) -> None:
    print("|", " | ".join(f"{c:.1f}" if isinstance(c, float) else str(c) for c in cells), "|")
    sys.stdout.flush()


def print_trials(server: Server, engine: str, data: Path, work: Path) -> None:
    conditions = "clean" if engine in CLASSIC else "clean,short,phone,noisy,room"
    for name, wanted in {"eval": conditions, "studio": "clean"}.items():
        options = server.http.base_url, work / name, "--json", "--conditions", wanted
        for condition, figures in json.loads(tool(data, "score.py", *options)).items():
            row(f"`{engine}`", f"{name} {condition}", *(f"{figures[key]:.2f}" for key in FIGURES))


def print_scores(server: Server, engine: str, trials: Path) -> None:
    """The 5th, 50th and 95th percentiles of a speaker's own scores, and of other people's."""
    readers = read_trials(trials, "clean")
    options = {"collection": enroll(server, readers), "top_k": len(readers)}
    own, others = [], []
    for name, voice in readers.items():
        for probe in voice.probes:
            for candidate in server.post("/identify", probe, **options).json()["candidates"]:
                (own if candidate["name"] == name else others).append(candidate["score"])
    percentiles = (np.percentile(scores, [5, 50, 95]) for scores in (own, others))
    row(f"`{engine}`", *(", ".join(f"{score:.2f}" for score in three) for three in percentiles))


def print_collections(server: Server, engine: str, speech: Path, trials: Path) -> None:
    for label, voices, size, bystanders in collections(engine, speech, trials):
        row(f"`{engine}`", label, *rates(server, voices, size, bystanders))

    readers = read_trials(trials, "clean")
    names = []
    for size in (1, 3, len(readers)):
        collection = enroll(server, dict(list(readers.items())[:size]))
        noises = corpus.read_folder(speech / "noise/test")
        names += [answer(server, collection, noise) for noise in noises]
    row(f"`{engine}`", f"noises named: {sum(map(bool, names))} of {len(names)}")


def collections(
    engine: str, speech: Path, trials: Path
) -> Iterator[tuple[str, Voices, int, Voices]]:
    """A label, the voices, how many of them are enrolled at once, and who else is enrolled."""
    readers, callers = read_trials(trials, "clean"), read_trials(trials, "phone")
    half = len(readers) // 2
    yield "1 enrolled", readers, 1, {}
    yield "3 enrolled", readers, 3, {}
    commands = [f for f in corpus.speakers(speech / "train") if f.name.startswith("commands")]
    crowd = {f.name: Voice(corpus.read(f)[0]) for f in commands[: 1000 - half]}
    yield "1,000 enrolled", readers, half, crowd

    def by_telephone(voices: Voices, every: int) -> Voices:
        return {
            name: Voice(augment.by_telephone(voice.enrollment), voice.probes)
            if index % every == 0
            else voice
            for index, (name, voice) in enumerate(voices.items())
        }

    yield "enrolled by telephone, asked by telephone", by_telephone(callers, 1), half, {}
    yield "enrolled by telephone, asked at full band", by_telephone(readers, 1), half, {}
    yield "a third enrolled by telephone", by_telephone(readers, 3), half, {}

    unseen = corpus.held_out if engine == "compact" else corpus.speakers
    learners = [f for f in unseen(speech / "train") if f.name.startswith("ocean")][::-1][:92]
    ocean = {f.name: split(corpus.read(f)[0], 20, 3) for f in learners}
    yield "`ocean`: one accent, half children", ocean, min(half, len(ocean) // 2), {}

    rooms = corpus.read_folder(speech / "rooms")
    for index, voice in enumerate(readers.values()):
        room = rooms[index // 4 % len(rooms)]
        heard = [signal.fftconvolve(probe, room)[: 3 * SAMPLE_RATE // 2] for probe in voice.probes]
        voice.probes = [augment.at_level(probe, -26) for probe in heard]
    yield "4 enrolled, 1.5 s in a room", readers, 4, {}


def read_trials(trials: Path, condition: str) -> Voices:
    return {
        folder.name: Voice(
            corpus.read_folder(folder)[0], corpus.read_folder(trials / condition / folder.name)
        )
        for folder in corpus.speakers(trials / "enroll")
    }


def split(samples: Floats, enrolled_seconds: int, probe_seconds: int) -> Voice:
    starts = range(enrolled_seconds * SAMPLE_RATE, len(samples), probe_seconds * SAMPLE_RATE)
    enrollment, *probes = np.split(samples, starts)
    return Voice(enrollment, probes[:-1])


def rates(server: Server, voices: Voices, size: int, bystanders: Voices) -> tuple[float, float]:
    """The percent of members named rightly, and of strangers named at all."""
    rng = np.random.default_rng(0)
    names, right, wrong = list(voices), [], []
    collection = enroll(server, bystanders)
    for start in range(0, len(names) - size + 1, size):
        members = names[start : start + size]
        enroll(server, {name: voices[name] for name in members}, collection)
        for name in members:
            right += [heard == name for heard in answers(server, collection, voices[name].probes)]
        others = [probe for name in names if name not in members for probe in voices[name].probes]
        chosen = rng.permutation(len(others))[: STRANGERS_A_COLLECTION * size]
        wrong += map(bool, answers(server, collection, [others[index] for index in chosen]))
        for name in members:
            page = server.http.get("/speakers", params={"collection": collection, "name": name})
            for speaker in page.json()["items"]:
                server.http.delete(f"/speakers/{speaker['id']}").raise_for_status()
    return 100 * float(np.mean(right)), 100 * float(np.mean(wrong))


def enroll(server: Server, voices: Voices, collection: str = "") -> str:
    collection = collection or uuid4().hex

    def send(name: str) -> None:
        fields = {"name": name, "collection": collection, "force": True}  # some say only a word
        server.post("/speakers", voices[name].enrollment, **fields)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(send, voices))
    return collection


def answers(server: Server, collection: str, probes: Sequence[Floats]) -> list[str | None]:
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda probe: answer(server, collection, probe), probes))


def answer(server: Server, collection: str, probe: Floats) -> str | None:
    """A refused probe names nobody."""
    files = {"audio": BytesIO(wav(probe))}
    reply = server.http.post("/identify", data={"collection": collection}, files=files)
    if reply.status_code == 422:
        return None
    return (reply.raise_for_status().json()["speaker"] or {}).get("name")


if __name__ == "__main__":
    main()
