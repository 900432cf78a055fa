"""Small and large galleries on each database: starting, searching, changing and listing."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from statistics import median

import numpy as np

from app.scoring.cohort import COHORT_SIZE
from benchmarks.servers import SERVE, Server, running
from benchmarks.speed.load import Load, in_turns, plain, uploads
from benchmarks.speed.synthetic import SyntheticSpeakers
from benchmarks.speed.table import Row
from benchmarks.speed.workbench import Variables, Workbench
from tests.fixtures.databases import running_postgres

SIZES = (10, 1_000, 100_000)
CLASSIC_SIZES = (10, 1_000, 10_000)
CLASSIC_ENGINES = ("vq:plp", "ggd:mfcc-pca")
PAGE_SIZE = 100
LARGEST_PAGE_SIZE = 1000
NUM_CHANGES = 7


def sqlite(bench: Workbench) -> Iterator[Row]:
    yield from _measure(bench, "SQLite", bench.empty_data)


def postgresql(bench: Workbench) -> Iterator[Row]:
    with running_postgres() as postgres:
        yield from _measure(
            bench, "PostgreSQL", lambda: bench.empty_data(database_url=postgres.create_database())
        )


def _measure(bench: Workbench, title: str, empty_data: Callable[[], Variables]) -> Iterator[Row]:
    folders = [empty_data() for _ in SIZES]
    synthetic = SyntheticSpeakers(bench, "campplus")
    ids = [synthetic.fill(data, "default", size) for data, size in zip(folders, SIZES, strict=True)]
    rows = chain(
        _starts(bench, empty_data, folders[-1]),
        _served(bench, folders, ids[-1]),
        _classic(bench, empty_data()),
    )
    return (replace(row, work=f"{title}: {row.work}") for row in rows)


def _starts(
    bench: Workbench, empty_data: Callable[[], Variables], full: Variables
) -> Iterator[Row]:
    def seconds(data: Variables) -> float:
        with running(SERVE, data) as server:
            server.post("/identify", bench.clips[0])
            return time.perf_counter() - server.started

    empties = [empty_data() for _ in range(3)]
    for state in ("creating the tables", "empty"):
        yield Row(f"start to first answer, {state}", "s", [median(map(seconds, empties))])
    usual = median(map(seconds, [full] * 3))
    yield Row(f"start to first answer, {SIZES[-1]:,} enrolled", "s", [usual], published=True)


def _served(bench: Workbench, folders: list[Variables], ids: list[str]) -> Iterator[Row]:
    with ExitStack() as stack:
        servers = [stack.enter_context(running(SERVE, data)) for data in folders]
        loads = [uploads(server, "/identify", bench.files) for server in servers]
        times = in_turns(loads, lambda load: load.latency_ms(10), 5)
        yield Row(f"identify, {_title(SIZES)}", "ms", times, published=True)

        changes = [[_change(bench, server) for server in servers] for _ in range(NUM_CHANGES)]
        enroll, after_enroll, delete, after_delete = np.median(changes, axis=0).T.tolist()
        yield Row(f"identify straight after an enroll, {_title(SIZES)}", "ms", after_enroll)
        yield Row(f"identify straight after a delete, {_title(SIZES)}", "ms", after_delete)
        # The lowest ids are the cohort, which is then chosen and measured again.
        worst = median(
            _after_deleting(bench, servers[-1], id_) for id_ in sorted(ids)[:NUM_CHANGES]
        )
        work = f"identify straight after deleting one of the cohort of {COHORT_SIZE}, added"
        yield Row(work, "ms", [worst - after_delete[0]])
        yield Row(f"enroll 3 s, {_title(SIZES)}", "ms", enroll)
        yield Row(f"delete, {_title(SIZES)}", "ms", delete)

        memory = [server.megabytes() for server in servers]
        yield Row(f"resident memory, {_title(SIZES)}", "MB", memory, published=True)
        yield from _pages(servers[-1])


def _title(sizes: tuple[int, ...]) -> str:
    return f"{' / '.join(f'{size:,}' for size in sizes)} enrolled"


def _change(bench: Workbench, server: Server) -> list[float]:
    """Enroll, identify, delete and identify. The newcomer must be the best match, and then gone."""
    identify = uploads(server, "/identify", bench.files[:1])
    times = [uploads(server, "/speakers", bench.files[:1], name="new").latency_ms()]
    times.append(identify.latency_ms())
    best = server.post("/identify", bench.clips[0]).json()["candidates"][0]
    times += [
        plain(server, "DELETE", f"/speakers/{best['id']}").latency_ms(),
        identify.latency_ms(),
    ]
    next_best = server.post("/identify", bench.clips[0]).json()["candidates"][0]
    if best["name"] != "new" or next_best["name"] == "new":
        raise RuntimeError(f"The best matches were {best} and then {next_best}.")
    return times


def _after_deleting(bench: Workbench, server: Server, speaker_id: str) -> float:
    identify = uploads(server, "/identify", bench.files[:1])
    server.http.delete(f"/speakers/{speaker_id}").raise_for_status()
    return identify.latency_ms()


def _pages(server: Server) -> Iterator[Row]:
    left, cursor = server.http.get("/speakers").json()["total"], ""
    started = time.perf_counter()
    while limit := min(LARGEST_PAGE_SIZE, left - PAGE_SIZE):
        page = server.http.get("/speakers", params={"limit": limit, "cursor": cursor}).json()
        left, cursor = left - len(page["items"]), page["next_cursor"]
    work = f"`GET /speakers`, {SIZES[-1]:,} enrolled"
    yield Row(
        f"{work}, all in pages of {LARGEST_PAGE_SIZE:,}", "s", [time.perf_counter() - started]
    )
    loads = [plain(server, "GET", "/speakers", limit=PAGE_SIZE, cursor=at) for at in ("", cursor)]
    first, last = in_turns(loads, Load.latency_ms, 15)
    yield Row(f"{work}, the last {PAGE_SIZE}", "ms", [last], "first page", [first])


def _classic(bench: Workbench, data: Variables) -> Iterator[Row]:
    with running(SERVE, data) as server:
        for engine in CLASSIC_ENGINES:
            synthetic, loads = SyntheticSpeakers(bench, engine), []
            for size in CLASSIC_SIZES:
                fields = {"engine": engine, "collection": f"{engine[:2]}-{size}"}
                synthetic.fill(data, fields["collection"], size)
                loads.append(uploads(server, "/identify", bench.files, **fields))
            times = in_turns(loads, lambda load: load.latency_ms(len(bench.files)), 1)
            yield Row(f"identify, `{engine}`, {_title(CLASSIC_SIZES)}", "ms", times)
