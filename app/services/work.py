"""Runs blocking work off the event loop, within limits. Use these from the event loop only."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from functools import partial

from anyio import CancelScope

from app.cores import Cores
from app.errors import AppError, Problem
from app.services.metrics import Metrics

IDLE_SECONDS = 0.1


@dataclass
class ConcurrencyLimit:
    """A semaphore that refuses instead of waiting."""

    free: int
    setting: str

    @contextmanager
    def slot(self) -> Iterator[None]:
        if not self.free:
            raise AppError(
                Problem.OVERLOADED,
                f"As many are open as {self.setting} allows. Try again when one has ended.",
                retry_after=5,
            )
        self.free -= 1
        try:
            yield
        finally:
            self.free += 1


@dataclass
class _Job:
    long_slots: threading.Semaphore
    slot: ExitStack = field(default_factory=ExitStack)
    is_long: bool = False
    cancelled: bool = False


_current_job: ContextVar[_Job | None] = ContextVar("current_job", default=None)


def continue_as_long_job() -> None:
    """Leave the slot to short jobs, and wait among the long ones. Call it between steps of work.

    Only decoding tells how long an upload is, so every job starts as a short one.
    """
    if job := _current_job.get():
        if not job.is_long:
            job.is_long = True
            job.slot.close()
            job.slot.enter_context(job.long_slots)
        if job.cancelled:
            raise CancelledError


class WorkQueue:
    """Cancelling a job that waits drops it. One that has started is waited for."""

    def __init__(self, cores: Cores, threads: int, max_waiting: int, metrics: Metrics) -> None:
        self._cores = cores
        self._capacity = threads + max_waiting
        self._pool = ThreadPoolExecutor(self._capacity + threads, thread_name_prefix="work")
        self._short_slots = asyncio.Semaphore(threads)
        self._long_slots = threading.Semaphore(max(1, threads - 1))
        self._jobs = 0
        self._last_ended = 0.0
        self._waits = metrics.stages.labels("queue")

    def is_busy(self) -> bool:
        """Whether it has work, or had some a moment ago. Any thread may ask."""
        return self._jobs > 0 or time.perf_counter() < self._last_ended + IDLE_SECONDS

    def require_room(self) -> None:
        if self._jobs >= self._capacity:
            raise AppError(
                Problem.OVERLOADED,
                "The queue of waiting work is full (VOICEID_MAX_QUEUE). Try again shortly.",
            )

    async def run[**P, T](self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        self.require_room()
        return await self.resume(work, *args, **kwargs)

    async def resume[**P, T](self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run the next step of work that was already let in, which is never turned away."""
        queued = time.perf_counter()
        self._jobs += 1
        try:
            await self._short_slots.acquire()
            self._waits.observe(time.perf_counter() - queued)
            return await self._in_thread(partial(work, *args, **kwargs))
        finally:
            self._jobs -= 1
            self._last_ended = time.perf_counter()

    async def _in_thread[T](self, work: Callable[[], T]) -> T:
        loop, job = asyncio.get_running_loop(), _Job(self._long_slots)
        job.slot.callback(loop.call_soon_threadsafe, self._short_slots.release)

        def run() -> T:
            _current_job.set(job)
            with job.slot, self._cores.occupy():
                return work()

        running = loop.run_in_executor(self._pool, copy_context().run, run)
        try:
            await asyncio.wait([running])
        except asyncio.CancelledError:
            job.cancelled = True
            with CancelScope(shield=True):  # the request's files must outlast the work on them
                await asyncio.gather(running, return_exceptions=True)
            raise
        return running.result()

    def close(self) -> None:
        self._pool.shutdown()
