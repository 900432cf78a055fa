"""Spreads the parts of a job over the cores that no other job is using."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

MAX_CORES_A_JOB = 4  # more would gain little, and each holds a network's working memory

_current: ContextVar[Cores | None] = ContextVar("cores", default=None)


class Cores:
    """Those of one process. Each of its jobs runs inside `occupy`."""

    def __init__(self, count: int) -> None:
        self.idle = count  # negative while there are more jobs than cores
        self._lock = threading.Lock()
        self._helpers = ThreadPoolExecutor(count, thread_name_prefix="helper")

    @property
    def available(self) -> int:
        """To a job that is running: its own core, and some that are idle."""
        return min(1 + max(self.idle, 0), MAX_CORES_A_JOB)

    @contextmanager
    def occupy(self) -> Iterator[None]:
        with self._lock:
            self.idle -= 1
        try:
            with _current.set(self):
                yield
        finally:
            with self._lock:
                self.idle += 1

    def share(self, tasks: deque[Callable[[], None]]) -> None:
        """Run them all, with helpers on idle cores for as long as no other job needs those."""

        def help_out() -> None:
            with self.occupy():
                while self.idle >= 0 and _run_next(tasks):
                    pass

        wanted = min(self.available, len(tasks)) - 1
        helpers = [self._helpers.submit(help_out) for _ in range(wanted)]
        try:
            while _run_next(tasks):
                pass
        finally:
            tasks.clear()
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
        for helper in started:
            helper.result()

    def close(self) -> None:
        self._helpers.shutdown()


def available_cores() -> int:
    cores = _current.get()
    return cores.available if cores else 1


@contextmanager
def second_core() -> Iterator[bool]:
    """Takes an idle core for a library's own thread, and says whether there was one."""
    cores = _current.get()
    if cores and cores.idle > 0:
        with cores.occupy():
            yield True
    else:
        yield False


def parallel_map[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """The results in order. Outside `Cores.occupy`, the caller works alone."""
    if not (cores := _current.get()):
        return list(map(work, items))
    results: dict[int, Result] = {}

    def run(index: int, item: Item) -> None:
        results[index] = work(item)

    cores.share(deque(partial(run, *pair) for pair in enumerate(items)))
    return [results[index] for index in range(len(results))]


def _run_next(tasks: deque[Callable[[], None]]) -> bool:
    try:
        task = tasks.popleft()
    except IndexError:
        return False
    task()
    return True
