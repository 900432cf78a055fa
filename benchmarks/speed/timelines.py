"""Timelines beside sherpa-onnx's diarization, on one core and on two."""

import os
import runpy
import sys
from collections.abc import Iterator
from functools import partial
from operator import call
from timeit import timeit

from app.audio.decoding import decode
from app.models.store import MODEL_FILE
from benchmarks.conversations import made_conversations
from benchmarks.servers import SERVE, running
from benchmarks.speed.load import in_turns
from benchmarks.speed.table import Row
from benchmarks.speed.workbench import Workbench

KINDS = ("broadcast", "call", "meeting")
PEER_SHIFT, PEER_THRESHOLD = 0.25, 0.8


def measure(bench: Workbench) -> Iterator[Row]:
    sys.path.append(str(bench.public / "tools"))
    diarizer = runpy.run_path(str(bench.public / "tools/peer_timeline.py"))["diarizer"]
    segmentation = bench.registry.models.folder_of("segmentation") / MODEL_FILE
    peer = diarizer(segmentation, PEER_SHIFT, PEER_THRESHOLD)
    cores, data, speeds = sorted(os.sched_getaffinity(0)), bench.empty_data(), []
    with (
        made_conversations(bench.public) as talks,
        running(SERVE, data, cores[:1]) as alone,
        running(SERVE, data, cores[:2]) as both,
    ):
        bench.enroll(both)
        for path in (min(talks.glob(f"{kind}*.wav")) for kind in KINDS):
            with path.open("rb") as file:
                recording = decode(file)
            contenders = [partial(server.post, "/timeline", path) for server in (alone, both)]
            contenders.append(partial(peer.process, recording.samples))
            timers = [partial(timeit, work, number=1) for work in contenders]
            speeds.append([recording.seconds / took for took in in_turns(timers, call, 3)])
        megabytes = both.peak_megabytes()
    one, two, theirs = zip(*speeds, strict=True)
    work = f"`POST /timeline`, seconds of a {' / '.join(KINDS)}"
    yield Row(f"{work}, one core", "/s", one, "sherpa-onnx", theirs, published=True)
    yield Row(f"{work}, two cores", "/s", two, "one core", one, published=True)
    yield Row("Peak memory for those timelines, two cores", "MB", [megabytes], published=True)
