"""Long work is a generator that yields after each short step, so other requests can pass."""

import time
from collections.abc import Callable, Generator, Sequence
from typing import Literal, NamedTuple

from app.cores import available_cores, parallel_map

Stage = Literal["decoding", "detecting", "segmenting", "listening", "grouping", "naming"]

# Roughly when each stage starts and ends, as a share of the whole time.
SHARES: dict[Stage, tuple[float, float]] = {
    "decoding": (0, 0.1),
    "detecting": (0.1, 0.13),
    "segmenting": (0.13, 0.4),
    "listening": (0.4, 0.9),
    "grouping": (0.9, 0.98),
    "naming": (0.98, 1),
}


class Progress(NamedTuple):
    stage: Stage
    done: float  # of the whole job, from 0 to 1


type Resumable[Result] = Generator[Progress, None, Result]


def progress(stage: Stage, share_of_stage: float) -> Progress:
    start, end = SHARES[stage]
    return Progress(stage, round(start + share_of_stage * (end - start), 4))


def in_steps[Item, Result](
    stage: Stage, work: Callable[[Item], Result], items: Sequence[Item], items_a_core: int
) -> Resumable[list[Result]]:
    """Map over the items, on every core that is idle. Each step gives a core a few of them."""
    results: list[Result] = []
    while step := items[len(results) : len(results) + items_a_core * available_cores()]:
        results += parallel_map(work, step)
        yield progress(stage, len(results) / len(items))
    return results


def advance[Result](steps: Resumable[Result], cpu_seconds: float = 0) -> Progress | Result:
    """Take one step, or more until this time is used. The last one gives the result."""
    deadline = time.thread_time() + cpu_seconds
    try:
        state = next(steps)
        while time.thread_time() < deadline:
            state = next(steps)
        return state
    except StopIteration as stop:
        result: Result = stop.value
        return result


def finish[Result](steps: Resumable[Result]) -> Result:
    """Run to the end, for a caller that need not let others pass."""
    while isinstance(state := advance(steps), Progress):
        pass
    return state
