"""The neural engines beside sherpa-onnx and Resemblyzer, in one process and over HTTP."""

import os
import runpy
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from operator import call
from statistics import median
from timeit import repeat, timeit

from app.audio.recording import Recording
from app.engines.base import Engine
from app.features.frames import Floats
from app.scoring.query import Query
from benchmarks.servers import SERVE, VOICEID, Server, running
from benchmarks.speed.load import Load, enroll_ms, in_turns, uploads
from benchmarks.speed.table import Row
from benchmarks.speed.timing import Work, least_ms
from benchmarks.speed.workbench import Workbench, speech
from tests.audio.media import wav

SCRIPT = "tools/peer_service.py"
PEERS = {"campplus": ("sherpa", "sherpa-onnx"), "compact": ("resemblyzer", "Resemblyzer")}
NUM_CLIENTS = (4, 32)
NETWORK = "the network alone"


def embedding(bench: Workbench) -> Iterator[Row]:
    embedders = runpy.run_path(str(bench.public / SCRIPT))
    for name, (peer, title) in PEERS.items():
        contenders = partial(_embed, bench.registry.get(name).engine), embedders[peer]()[0]
        ours, theirs = least_ms([partial(embed, bench.clips[0]) for embed in contenders], 30)
        work = f"Samples to embedding, `{name}`, 3 s"
        yield Row(work, "ms", [ours], title, [theirs])


def _embed(engine: Engine, samples: Floats) -> Floats:
    query = Query.of(engine, Recording(samples))
    return query.in_band(query.band)


def http(bench: Workbench) -> Iterator[Row]:
    cores = sorted(os.sched_getaffinity(0))[:2]
    for name, (peer, _) in PEERS.items():
        data = bench.empty_data(engine=name)
        with ExitStack() as stack:
            start = partial(running, settings=data, cores=cores)
            ours = stack.enter_context(start(SERVE))
            theirs = stack.enter_context(start([sys.executable, bench.public / SCRIPT, peer]))
            alone = stack.enter_context(start(SERVE, cores=cores[:1]))
            workers = stack.enter_context(start([*VOICEID, "serve", "--workers", 2, "--port"]))
            bench.enroll(ours)
            bench.enroll(theirs)
            yield from _three_seconds(bench, name, ours, theirs, alone, workers)
            yield from _other_lengths(bench, name, ours, theirs)
            yield from _enrolling(bench, name, ours, theirs, alone)


def _three_seconds(bench: Workbench, name: str, *servers: Server) -> Iterator[Row]:
    work, peer = f"`POST /identify`, `{name}`, 3 s", PEERS[name][1]
    loads = [uploads(server, "/identify", bench.files) for server in servers]

    # What a recording has computed it keeps, so only the network runs again.
    forward = partial(bench.registry.get(name).engine.query, Recording(bench.clips[0]))
    timers = [partial(load.latency_ms, len(bench.files)) for load in loads[:3]]
    timers.append(lambda: median(repeat(forward, number=1, repeat=10)) * 1000)
    ours, theirs, alone, network = in_turns(timers, call, 15)
    yield Row(f"{work}, 1 client", "ms", [ours], peer, [theirs], published=True)
    yield Row(f"{work}, 1 client, one core", "ms", [alone], NETWORK, [network], published=True)

    timers = [partial(load.per_second, n, 1) for load in loads[:2] for n in NUM_CLIENTS]
    timers += [partial(load.per_second, NUM_CLIENTS[-1], 1) for load in loads[2:]]
    timers.append(partial(_per_second_on_two_threads, forward))
    few, many, their_few, their_many, alone, workers, network = in_turns(timers, call, 7)
    clients = f"{work}, {' / '.join(map(str, NUM_CLIENTS))} clients"
    yield Row(clients, "/s", [few, many], peer, [their_few, their_many], published=True)
    yield Row(f"{work}, two cores", "/s", [many], NETWORK, [network], published=True)
    yield Row(f"{work}, two cores", "/s", [many], "one core", [alone], published=True)
    yield Row(
        f"{work}, two cores and `--workers 2`", "/s", [workers], "one core", [alone], published=True
    )
    ours, theirs = (server.megabytes() for server in servers[:2])
    yield Row(
        f"Resident memory after that load, `{name}`", "MB", [ours], peer, [theirs], published=True
    )


def _per_second_on_two_threads(work: Work, count: int = 40) -> float:
    with ThreadPoolExecutor(2) as pool:
        return count / timeit(lambda: list(pool.map(call, [work] * count)), number=1)


def _enrolling(bench: Workbench, name: str, *servers: Server) -> Iterator[Row]:
    files = [wav(speech(bench.people[0], seconds)) for seconds in (3, 20)]
    times = [in_turns(servers, partial(enroll_ms, file=file), 15) for file in files]
    ours, theirs, alone = zip(*times, strict=True)
    work, peer = f"`POST /speakers`, `{name}`, 3 s / 20 s", PEERS[name][1]
    yield Row(work, "ms", ours, peer, theirs, published=True)
    yield Row(f"{work}, one core", "ms", alone, peer, theirs, published=True)


def _other_lengths(bench: Workbench, name: str, *servers: Server) -> Iterator[Row]:
    figures = []
    for seconds in (1, 30, 300):
        files = [wav(speech(bench.people[0], seconds))]
        loads = [uploads(server, "/identify", files) for server in servers]
        figures.append(in_turns(loads, Load.latency_ms, 1 + 90 // (seconds + 3)))
    ours, theirs = zip(*figures, strict=True)
    yield Row(
        f"`POST /identify`, `{name}`, 1 s / 30 s / 5 min",
        "ms",
        ours,
        PEERS[name][1],
        theirs,
        published=True,
    )
