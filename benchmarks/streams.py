"""Measure WS /stream: how soon names come, how often strangers are named, and 20 streams' cost.

    python -m benchmarks.streams SPEECH

The exit status is 1 if `campplus` misses a target.
"""

import asyncio
import json
import sys
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
from websockets.asyncio.client import connect

from app.features.frames import SAMPLE_RATE, Floats
from benchmarks.enrolled import Person, arguments, enroll, galleries, read_people, report, serve
from benchmarks.servers import Server

NUM_GALLERIES = 24  # with few, the rate hangs on whether one similar pair is parted
ENROLLED_SECONDS = 8
STRANGER_SECONDS = 20
NUM_STREAMS = 20
LIVE_SECONDS = 30
LIVE_MESSAGE_SECONDS = 0.02
BYTES_A_SECOND = 2 * SAMPLE_RATE


def pcm(samples: Floats) -> bytes:
    return (samples.clip(-1, 1) * 32767).astype("<i2").tobytes()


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


def names(server: Server, engine: str, people: list[Person]) -> bool:
    waits, wrong, named_strangers = [], [], []
    for collection, enrolled, strangers in galleries(people, NUM_GALLERIES):
        enroll(server, enrolled, collection)
        for person in enrolled:
            sounds = [session[: ENROLLED_SECONDS * SAMPLE_RATE] for session in person.sessions]
            for events in events_of(server, collection, sounds):
                start = next(event["time"] for event in events if event["type"] == "speech_start")
                said = [(e["time"], e["speaker"]["name"]) for e in events if e.get("speaker")]
                right = [when - start for when, name in said if name == person.name]
                waits.append(min(right, default=np.inf))
                wrong.append(len(right) < len(said))
        length = STRANGER_SECONDS * SAMPLE_RATE
        sessions = [s for person in strangers for s in (person.enrollment, *person.sessions)]
        sounds = [session[:length] for session in sessions if len(session) >= length]
        for events in events_of(server, collection, sounds):
            named_strangers.append(any(event.get("speaker") for event in events))
    median, rate = np.median(waits), np.mean(named_strangers)
    soon = report(
        engine,
        f"right name after {median:.2f} s at the median; within 2 s in "
        f"{np.mean(np.less_equal(waits, 2)):.1%} of {len(waits)} streams, within "
        f"{ENROLLED_SECONDS} s in {np.mean(np.isfinite(waits)):.1%}; a wrong name in {sum(wrong)}",
        median <= 2,
    )
    figure = f"{sum(named_strangers)} of {len(named_strangers)} ({rate:.1%})"
    return report(engine, f"strangers ever named in 20 s: {figure}", rate <= 0.02) and soon


def cuts(server: Server, engine: str, people: list[Person]) -> bool:
    collection, enrolled, strangers = next(galleries(people, 1))
    enroll(server, enrolled, collection)
    cast = enrolled[0], strangers[0], enrolled[1]
    data = pcm(np.concatenate([person.sessions[0][: 6 * SAMPLE_RATE] for person in cast]))
    edges = [0, *np.sort(np.random.default_rng(0).integers(len(data), size=200)), len(data)]
    ways = [[data], cut(data, 320), cut(data, 4097), [data[a:b] for a, b in pairwise(edges)]]
    first, *others = (asyncio.run(stream(server, collection, way))[0] for way in ways)
    same = sum(other == first for other in others)
    figure = f"{same} of {len(others)} other cuts give the same {len(first)} events"
    return report(engine, figure, same == len(others))


def load(server: Server, engine: str, people: list[Person]) -> bool:
    collection, enrolled, strangers = next(galleries(people, 1))
    enroll(server, enrolled, collection)
    cast = [*enrolled[: NUM_STREAMS // 2], *strangers[: NUM_STREAMS // 2]]
    sounds = [pcm(np.resize(person.sessions[0], LIVE_SECONDS * SAMPLE_RATE)) for person in cast]
    size = int(LIVE_MESSAGE_SECONDS * BYTES_A_SECOND)

    async def all_at_once() -> list[float]:
        streams = (stream(server, collection, cut(sound, size), live=True) for sound in sounds)
        return [delay for _, delays in await asyncio.gather(*streams) for delay in delays]

    used = server.processor_seconds()
    delays = asyncio.run(all_at_once())
    cores = (server.processor_seconds() - used) / LIVE_SECONDS
    return report(
        engine,
        f"{NUM_STREAMS} live streams use {cores:.2f} cores and {server.peak_megabytes():.0f} MB; "
        f"verdicts trail speech by {np.median(delays):.2f} s, and {max(delays):.2f} s at most",
        max(delays) <= 2,  # a verdict at the end of speech also waits for the pause
    )


def main() -> None:
    parts = {"names": names, "cuts": cuts, "load": load}
    given = arguments(__doc__.splitlines()[0], list(parts))
    people = read_people(given.speech / "eval")
    results = []
    for engine in given.engines:
        for part in given.parts:
            with serve(engine) as server:
                results.append(parts[part](server, engine, people))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
