"""Measure WS /stream, and print the rows of docs/stream.md.

    python -m benchmarks.streams DATA

DATA holds speech/. The models are those that are installed in VOICEID_DATA_DIR.
"""

import asyncio
import json
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from websockets.asyncio.client import connect

from app.features.frames import SAMPLE_RATE, Floats
from benchmarks.accuracy import answer, row
from benchmarks.enrolled import enroll, galleries, read_people, run
from benchmarks.servers import Server
from tests.support import pcm

NUM_GALLERIES = 12  # with few, the rate hangs on whether one similar pair is parted
ENROLLED_SECONDS = 8
BYTES_A_SECOND = 2 * SAMPLE_RATE


def cut(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]


async def stream(
    server: Server, collection: str, messages: Iterable[bytes], *, live: bool = False
) -> tuple[list[dict], list[float]]:
    """The events, and how long after its audio each `speaker` event came."""
    url = str(server.http.base_url.copy_with(scheme="ws", path="/stream"))
    async with connect(url, proxy=None, ping_interval=None) as socket:
        options = {"encoding": "s16le", "sample_rate": SAMPLE_RATE, "collection": collection}
        await socket.send(json.dumps(options))
        events, delays = [json.loads(await socket.recv())], []
        started = time.perf_counter()

        async def send() -> None:
            seconds = 0.0
            for message in messages:
                seconds += len(message) / BYTES_A_SECOND
                if live:
                    await asyncio.sleep(started + seconds - time.perf_counter())
                await socket.send(message)
            await socket.send(json.dumps({"type": "end"}))

        sending = asyncio.create_task(send())
        async for text in socket:
            events.append(json.loads(text))
            if events[-1]["type"] in {"speaker", "final"}:
                delays.append(time.perf_counter() - started - events[-1]["time"])
        await sending
    return events, delays


def events_of(server: Server, collection: str, sounds: Iterable[Floats]) -> list[list[dict]]:
    def one(samples: Floats) -> list[dict]:
        return asyncio.run(stream(server, collection, cut(pcm(samples), BYTES_A_SECOND)))[0]

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(one, sounds))


def names(server: Server, engine: str, data: Path) -> None:
    waits, wrong, named_strangers = [], [], []
    for collection, enrolled, strangers in galleries(
        read_people(data / "speech/eval"), NUM_GALLERIES
    ):
        enroll(server, enrolled, collection)
        sounds = [person.sessions[0][: ENROLLED_SECONDS * SAMPLE_RATE] for person in enrolled]
        for person, events in zip(enrolled, events_of(server, collection, sounds), strict=True):
            start = next(event["time"] for event in events if event["type"] == "speech_start")
            said = [(e["time"], e["speaker"]["name"]) for e in events if e.get("speaker")]
            right = [when - start for when, name in said if name == person.name]
            waits.append(min(right, default=np.inf))
            wrong.append(len(right) < len(said))
        sounds = [person.enrollment for person in strangers]
        for events in events_of(server, collection, sounds):
            named_strangers.append(any(event.get("speaker") for event in events))
    row(
        f"`{engine}`",
        f"right name after {np.median(waits):.2f} s, the median of {len(waits)}",
        f"within 2 s: {np.mean(np.less_equal(waits, 2)):.0%}",
        f"within {ENROLLED_SECONDS} s: {np.mean(np.isfinite(waits)):.0%}",
        f"a wrong name: {sum(wrong)}",
        f"strangers ever named: {sum(named_strangers)} of {len(named_strangers)}",
    )


def commands(server: Server, engine: str, data: Path) -> None:
    """The same clips of 2 s, as streams and as uploads."""
    streamed, uploaded = [], []
    for collection, enrolled, _ in galleries(read_people(data / "speech/eval"), NUM_GALLERIES):
        enroll(server, enrolled, collection)
        start = (1 + len(streamed) // len(enrolled)) * SAMPLE_RATE
        clips = [
            person.sessions[0].take(start + np.arange(2 * SAMPLE_RATE), mode="wrap")
            for person in enrolled
        ]
        streamed += [events[-1].get("speaker") for events in events_of(server, collection, clips)]
        uploaded += [answer(server, collection, clip) for clip in clips]
    counts = (sum(map(bool, found)) for found in (streamed, uploaded))
    row(f"`{engine}`", "of {}, `final` named {} and `/identify` {}".format(len(uploaded), *counts))


if __name__ == "__main__":
    run(__doc__, names, commands)
