"""Measure the archive of recordings, and print the rows of docs/recordings.md.

    python -m benchmarks.archive DATA

DATA holds speech/ and tools/. The models are those that are installed in VOICEID_DATA_DIR.
"""

import time
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

from benchmarks.accuracy import row
from benchmarks.conversations import made_conversations
from benchmarks.enrolled import run
from benchmarks.servers import Server

ENOUGH_SECONDS = 10


def when_done(server: Server, recording_id: str) -> dict:
    while (recording := server.http.get(f"/recordings/{recording_id}").json())["progress"] < 1:
        if recording["error"]:
            raise RuntimeError(recording["error"])
        time.sleep(0.2)
    return recording


def shared_seconds(recording: dict, rttm: Path) -> Counter[tuple[str, str]]:
    """For each person and `voice_id`."""
    ids = {voice["label"]: voice["voice_id"] for voice in recording["voices"]}
    shared: Counter[tuple[str, str]] = Counter()
    for line, turn in product(map(str.split, rttm.read_text().splitlines()), recording["turns"]):
        start, end = float(line[3]), float(line[3]) + float(line[4])
        shared[line[7], ids[turn["label"]]] += max(
            0, min(end, turn["end"]) - max(start, turn["start"])
        )
    return shared


def linking(server: Server, engine: str, data: Path) -> None:
    """With nobody enrolled. A voice is the person whom it shares most time with, and vice versa."""
    seen, people = defaultdict(set), defaultdict(set)
    returns = []
    with made_conversations(data) as talks:
        for rttm in sorted([*talks.glob("meeting*.rttm"), *talks.glob("broadcast*.rttm")]):
            audio = next(path for path in talks.glob(f"{rttm.stem}.*") if path != rttm)
            recording = when_done(server, server.post("/recordings", audio).json()["id"])
            spoken: Counter[str] = Counter()
            for line in map(str.split, rttm.read_text().splitlines()):
                spoken[line[7]] += float(line[4])
            pairs = [pair for pair, _ in reversed(shared_seconds(recording, rttm).most_common())]
            for person, voice in dict(pairs).items():
                if spoken[person] >= ENOUGH_SECONDS:
                    returns += [voice in seen[person]] if seen[person] else []
                    seen[person].add(voice)
            for voice, person in {voice: person for person, voice in pairs if voice}.items():
                people[voice].add(person)
    mixed = sum(len(some) > 1 for some in people.values())
    row(
        f"`{engine}`",
        f"returns linked: {sum(returns)} of {len(returns)}",
        f"voices that link two people: {mixed} of {len(people)}",
    )


if __name__ == "__main__":
    run(__doc__, linking)
