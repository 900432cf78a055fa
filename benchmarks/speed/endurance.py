"""Whether memory grows over many requests."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, pairwise

from app.features.frames import SAMPLE_RATE
from benchmarks.servers import SERVE, running
from benchmarks.speed.load import uploads
from benchmarks.speed.table import Row
from benchmarks.speed.workbench import Workbench
from tests.audio.media import wav

NUM_CLIENTS = 4
CHECKPOINTS = (2_000, 10_000, 20_000)


def measure(bench: Workbench) -> Iterator[Row]:
    # Of many lengths, since a runtime may keep something for each.
    lengths = range(SAMPLE_RATE, 3 * SAMPLE_RATE, SAMPLE_RATE // 100)
    files = [wav(clip[:length]) for clip, length in zip(cycle(bench.clips), lengths)]
    sizes = []
    with running(SERVE, bench.empty_data()) as server, ThreadPoolExecutor(NUM_CLIENTS) as clients:
        bench.enroll(server)
        load = uploads(server, "/identify", files)
        for before, after in pairwise((0, *CHECKPOINTS)):
            list(clients.map(load.latency_ms, [(after - before) // NUM_CLIENTS] * NUM_CLIENTS))
            sizes.append(server.megabytes())
    counts = " / ".join(f"{count:,}" for count in CHECKPOINTS)
    yield Row(f"Resident memory after {counts} requests", "MB", sizes, published=True)
