"""Prometheus measurements. No label holds anything that a user typed."""

import os
from contextlib import AbstractContextManager
from typing import Literal

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

Stage = Literal["queue", "decode", "detect", "embed", "search", "store"]

BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self.requests = Histogram(
            "voiceid_request_seconds",
            "Time to answer a request.",
            ["method", "route", "status"],
            buckets=BUCKETS,
            registry=self._registry,
        )
        self.stages = Histogram(
            "voiceid_stage_seconds",
            "Time spent in each stage of the work.",
            ["stage"],
            buckets=BUCKETS,
            registry=self._registry,
        )
        self.decisions = Counter(
            "voiceid_decisions",
            "Searches that named a speaker, or none.",
            ["engine", "outcome"],
            registry=self._registry,
        )

    def stage(self, name: Stage) -> AbstractContextManager[object]:
        return self.stages.labels(name).time()

    def render(self) -> bytes:
        if SHARED_FOLDER_VARIABLE not in os.environ:
            return generate_latest(self._registry)
        all_workers = CollectorRegistry()
        MultiProcessCollector(all_workers)  # type: ignore[no-untyped-call]
        return generate_latest(all_workers)
