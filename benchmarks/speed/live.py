"""The timeline and the stream."""

import asyncio
import time
from collections.abc import Iterator

from benchmarks.conversations import write_long
from benchmarks.servers import SERVE, Server, running
from benchmarks.speed.table import Row
from benchmarks.speed.workbench import NUM_ENROLLED, Workbench, speech
from benchmarks.streams import BYTES_A_SECOND, cut, stream
from tests.support import pcm

TIMELINE_SECONDS = (30, 600)
STREAM_SECONDS = 10
LIVE_MESSAGE_SECONDS = 0.1
NUM_STREAMS = 8


def measure(bench: Workbench) -> Iterator[Row]:
    cast = bench.people[NUM_ENROLLED - 3 : NUM_ENROLLED + 1]  # the last is a stranger
    paths = [bench.scratch / f"talk-{seconds}.flac" for seconds in TIMELINE_SECONDS]
    for path, seconds in zip(paths, TIMELINE_SECONDS, strict=True):
        write_long(path, [person.sessions[0] for person in cast], seconds)
    sounds = [pcm(speech(person, STREAM_SECONDS)) for person in bench.people[:NUM_STREAMS]]
    for engine in ("campplus", "compact"):
        with running(SERVE, bench.empty_data(engine=engine)) as server:
            bench.enroll(server)
            times = [server.post("/timeline", path).elapsed.total_seconds() for path in paths]
            yield Row(f"`POST /timeline`, `{engine}`, 30 s / 10 min", "s", times, published=True)
            times = [_stream_seconds(server, sounds[:count]) for count in (1, NUM_STREAMS)]
            work = f"`WS /stream`, `{engine}`, {STREAM_SECONDS} s at full speed"
            yield Row(f"{work}, 1 / {NUM_STREAMS} at once", "s", times)


def _stream_seconds(server: Server, sounds: list[bytes]) -> float:
    size = int(LIVE_MESSAGE_SECONDS * BYTES_A_SECOND)

    async def all_at_once() -> list[tuple[list[dict], list[float]]]:
        return await asyncio.gather(*(stream(server, "default", cut(s, size)) for s in sounds))

    started = time.perf_counter()
    endings = [events[-1] for events, _ in asyncio.run(all_at_once())]
    if any(ending["type"] != "final" for ending in endings):
        raise RuntimeError(f"The streams ended with {endings}.")
    return time.perf_counter() - started
