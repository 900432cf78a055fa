"""What the Python client, the job queue and the adapters add to the same work."""

import asyncio
from collections.abc import Iterator
from functools import partial
from operator import call
from statistics import median
from timeit import timeit

import httpx2

import voiceid
from benchmarks import calls
from benchmarks.archive import when_done
from benchmarks.conversations import write_long
from benchmarks.servers import SERVE, Server, running
from benchmarks.speed.load import in_turns, uploads
from benchmarks.speed.table import Row
from benchmarks.speed.timing import Work
from benchmarks.speed.workbench import Workbench, speech
from tests.adapters.assistant import proxied
from tests.audio.media import wav


def measure(bench: Workbench) -> Iterator[Row]:
    with running(SERVE, bench.empty_data()) as server:
        bench.enroll(server)
        yield _client(bench, server)
        yield _recordings(bench, server)
        yield asyncio.run(_wyoming(bench, server))
        caller = bench.people[0]
        messages = calls.by_telephone(caller, calls.CALL_SECONDS)
        took = _ms(lambda: asyncio.run(calls.call(server, messages, claim=caller.name)))
        yield Row(f"`WS /twilio`, {calls.CALL_SECONDS} s at full speed", "ms", [took])


def _client(bench: Workbench, server: Server) -> Row:
    times = []
    with voiceid.Client(str(server.http.base_url)) as client:
        for file in (wav(speech(bench.people[0], seconds)) for seconds in (3, 30)):
            bare = uploads(server, "/identify", [file]).latency_ms
            times.append(in_turns([partial(_ms, partial(client.identify, file)), bare], call, 15))
    ours, bare = zip(*times, strict=True)
    return Row("`Client.identify`, 3 s / 30 s", "ms", ours, "a bare socket", bare)


def _recordings(bench: Workbench, server: Server) -> Row:
    def as_a_job() -> None:
        when_done(server, server.post("/recordings", path).json()["id"])

    path, times = bench.scratch / "talk.flac", []
    for seconds in (30, 600):
        write_long(path, [person.sessions[0] for person in bench.people[:4]], seconds)
        times.append([_ms(as_a_job), _ms(partial(server.post, "/timeline", path))])
    ours, direct = zip(*times, strict=True)
    return Row("`POST /recordings` until done, 30 s / 10 min", "ms", ours, "`/timeline`", direct)


async def _wyoming(bench: Workbench, server: Server) -> Row:
    """The speech-to-text server answers at once."""
    now, times = asyncio.get_running_loop().time, []
    async with proxied(httpx2.AsyncHTTPTransport(), url=str(server.http.base_url)) as command:
        for clip in bench.clips:
            started = now()
            await command(clip)
            times.append(1000 * (now() - started))
    direct = uploads(server, "/identify", bench.files, focus=True).latency_ms(len(bench.files))
    return Row("A Wyoming command, 3 s", "ms", [median(times)], "`focus=true`", [direct])


def _ms(work: Work) -> float:
    return 1000 * timeit(work, number=1)
