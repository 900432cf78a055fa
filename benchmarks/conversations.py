"""Measure POST /timeline: names in joined conversations and real meetings, and an hour's cost.

    pip install -r benchmarks/requirements.txt
    python -m benchmarks.conversations SPEECH

The exit status is 1 if `campplus` misses a target.
"""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from numpy.random import Generator
from pyannote.core import Annotation, Segment, Timeline
from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate
from pyannote.metrics.identification import IdentificationErrorRate

from app.features.frames import SAMPLE_RATE, Floats
from benchmarks.enrolled import (
    Person,
    arguments,
    enroll,
    galleries,
    read,
    read_people,
    report,
    serve,
)
from benchmarks.servers import Server

NUM_GALLERIES = 40  # a few readers cause most errors, so a small sample can be a point off
CONVERSATIONS_A_GALLERY = 6
CONVERSATION_SECONDS = 75
TURN_SECONDS = (2, 8)
PAUSE_SECONDS = (0.2, 1)
NO_PAUSE_SHARE = 0.4
COLLAR_SECONDS = 0.5  # pyannote counts both sides: this is 0.25 s on each
STRANGER = "stranger"

Speakers = dict[str, Floats]


def turns(speakers: Speakers, rng: Generator) -> Iterator[tuple[str | None, Floats]]:
    """Endless turns, cut anywhere, even inside a word. A pause has no name."""
    positions = dict.fromkeys(speakers, 0)
    name = None
    while True:
        name = str(rng.choice([other for other in speakers if other != name]))
        length = int(rng.uniform(*TURN_SECONDS) * SAMPLE_RATE)
        yield name, speakers[name].take(positions[name] + np.arange(length), mode="wrap")
        positions[name] += length
        if rng.random() > NO_PAUSE_SHARE:
            yield None, np.zeros(int(rng.uniform(*PAUSE_SECONDS) * SAMPLE_RATE), np.float32)


def conversation(speakers: Speakers, rng: Generator) -> tuple[Floats, Annotation]:
    parts, truth, now = [], Annotation(), 0.0
    for name, samples in turns(speakers, rng):
        if now >= CONVERSATION_SECONDS:
            break
        parts.append(samples)
        end = now + len(samples) / SAMPLE_RATE
        if name:
            truth[Segment(now, end)] = name
        now = end
    return np.concatenate(parts), truth


def annotation(found: Iterable[dict], *, unknown: str | None = None) -> Annotation:
    result = Annotation()
    for track, turn in enumerate(found):
        label = turn["label"] if turn["speaker"] else unknown or turn["label"]
        result[Segment(turn["start"], turn["end"]), track] = label
    return result


def whole(audio: Floats) -> Timeline:
    return Timeline([Segment(0, len(audio) / SAMPLE_RATE)])


def joined(server: Server, engine: str, people: list[Person]) -> bool:
    """Three of 20 enrolled people talk with one stranger."""
    rng = np.random.default_rng(0)
    metrics = IdentificationErrorRate(collar=COLLAR_SECONDS), IdentificationErrorRate()
    apart = DiarizationErrorRate(COLLAR_SECONDS)
    counts = []
    for collection, enrolled, strangers in galleries(people, NUM_GALLERIES):
        enroll(server, enrolled, collection)
        for _ in range(CONVERSATIONS_A_GALLERY):
            cast = {enrolled[i].name: enrolled[i] for i in rng.permutation(len(enrolled))[:3]}
            cast[STRANGER] = strangers[rng.integers(len(strangers))]
            speakers = {n: p.sessions[rng.integers(len(p.sessions))] for n, p in cast.items()}
            audio, truth = conversation(speakers, rng)
            answer = server.post("/timeline", audio, collection=collection).json()
            counts.append(len(answer["voices"]) == len(truth.labels()))
            apart(truth, annotation(answer["turns"]), uem=whole(audio))
            for metric in metrics:
                metric(truth, annotation(answer["turns"], unknown=STRANGER), uem=whole(audio))
    right, exactly = (metric["correct"] / metric["total"] for metric in metrics)
    missed = metrics[0]["missed detection"] / metrics[0]["total"]
    return report(
        engine,
        f"conversations: {right:.1%} of speech time right ({missed:.1%} is in no turn), "
        f"{exactly:.1%} with no collar, {apart['correct'] / apart['total']:.1%} given to the right "
        f"voice whatever its name; voices counted rightly in {sum(counts)} of {len(counts)}",
        right >= 0.95,
    )


def meetings(server: Server, engine: str, folder: Path) -> bool:
    truths = {path.stem: load_rttm(path)[path.stem] for path in sorted(folder.glob("*.rttm"))}
    alone = truths["dev00"].extrude(truths["dev00"].get_overlap())
    for name in alone.labels():
        ranges = ",".join(f"{s.start:.3f}-{s.end:.3f}" for s in alone.label_timeline(name))
        server.post("/speakers", folder / "dev00.flac", name=name, ranges=ranges, collection="ami")

    strict, lenient = DiarizationErrorRate(), DiarizationErrorRate(COLLAR_SECONDS, True)
    for name, truth in truths.items():
        audio = read(folder / f"{name}.flac")
        found = annotation(server.post("/timeline", audio).json()["turns"])
        errors = [metric(truth, found, uem=whole(audio)) for metric in (strict, lenient)]
        voices = f"{len(found.labels())} of {len(truth.labels())} voices"
        report(engine, f"  {name}: error {errors[0]:.1%}, lenient {errors[1]:.1%}, {voices}")
    for title, metric in (("no collar, with overlap", strict), ("collar, no overlap", lenient)):
        parts = ("missed detection", "false alarm", "confusion")
        shares = ", ".join(f"{part} {metric[part] / metric['total']:.1%}" for part in parts)
        report(engine, f"diarization error, {title}: {abs(metric):.1%} ({shares})")

    audio = read(folder / "dev01.flac")
    found = annotation(server.post("/timeline", audio, collection="ami").json()["turns"])
    shares = []
    for collar in (0, COLLAR_SECONDS):
        metric = IdentificationErrorRate(collar=collar, skip_overlap=True)
        metric(truths["dev01"], found, uem=whole(audio))
        shares.append(metric["correct"] / metric["total"])
    return report(
        engine,
        f"dev01: {shares[0]:.1%} of single-speaker time named rightly, {shares[1]:.1%} with collar",
        shares[0] >= 0.9,
    )


def write_long(path: Path, speakers: Speakers, seconds: float) -> None:
    with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1, "PCM_16") as file:
        for _, samples in turns(speakers, np.random.default_rng(0)):
            file.write(samples[: int(seconds * SAMPLE_RATE) - file.frames].clip(-1, 1))
            if file.frames >= seconds * SAMPLE_RATE:
                return


def cost(server: Server, engine: str, people: Sequence[Person]) -> bool:
    """Eight people talk for six minutes, and then for an hour."""
    collection, enrolled, strangers = next(galleries(list(people), 1))
    enroll(server, enrolled, collection)
    speakers = {person.name: person.sessions[0] for person in [*enrolled[:6], *strangers[:2]]}
    took = {}
    for minutes in (6, 60):
        with TemporaryDirectory() as folder:
            path = Path(folder, "long.flac")
            write_long(path, speakers, 60 * minutes)
            started, used = time.perf_counter(), server.processor_seconds()
            answer = server.post("/timeline", path, collection=collection).json()
            took[minutes], used = time.perf_counter() - started, server.processor_seconds() - used
        report(
            engine,
            f"{minutes} minutes: {took[minutes]:.1f} s, {used:.1f} s of processor, peak "
            f"{server.peak_megabytes():.0f} MB, {len(answer['voices'])} of {len(speakers)} voices",
        )
    ratio = took[60] / took[6]
    met = took[60] <= 90 and server.peak_megabytes() <= 600 and ratio <= 13
    return report(engine, f"ten times the audio takes {ratio:.1f} times as long", met)


def main() -> None:
    given = arguments(__doc__.splitlines()[0], ["joined", "meetings", "cost"])
    people = read_people(given.speech / "eval") if given.parts != ["meetings"] else []
    parts = {
        "joined": (joined, people),
        "meetings": (meetings, given.speech / "meetings"),
        "cost": (cost, people),
    }
    results = []
    for engine in given.engines:
        for measure, data in map(parts.get, given.parts):
            with serve(engine) as server:
                results.append(measure(server, engine, data))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
