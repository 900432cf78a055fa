"""Runs CPU work off the event loop, behind a bounded queue."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import ParamSpec, TypeVar

from app.errors import AppError, Problem
from app.services.metrics import Metrics

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Places:
    """Bounds how many long jobs of one kind are open. Use it from the event loop only."""

    def __init__(self, count: int, setting: str) -> None:
        self._free = count
        self._setting = setting

    @contextmanager
    def taken(self) -> Iterator[None]:
        if not self._free:
            raise AppError(
                Problem.OVERLOADED,
                f"As many are open as {self._setting} allows. Try again when one has ended.",
                retry_after=5,
            )
        self._free -= 1
        try:
            yield
        finally:
            self._free += 1


class WorkQueue:
    """Use it from the event loop only."""

    def __init__(self, threads: int, max_waiting: int, metrics: Metrics) -> None:
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="work")
        self._capacity = threads + max_waiting
        self._jobs = 0
        self._waits = metrics.stages.labels("queue")

    def require_room(self) -> None:
        if self._jobs >= self._capacity:
            raise AppError(
                Problem.OVERLOADED,
                "The queue of waiting work is full (VOICEID_MAX_QUEUE). Try again shortly.",
            )

    async def run(
        self, job: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        self.require_room()
        return await self.resume(job, *args, **kwargs)

    async def resume(
        self, job: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Run the next step of work that was already let in, which is never turned away."""
        queued = time.perf_counter()

        def timed() -> Result:
            self._waits.observe(time.perf_counter() - queued)
            return job(*args, **kwargs)

        self._jobs += 1
        try:
            return await asyncio.wrap_future(self._pool.submit(copy_context().run, timed))
        finally:
            self._jobs -= 1

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
