"""Times functions in this process."""

import time
from collections.abc import Callable, Sequence

Work = Callable[[], object]


def least_ms(contenders: Sequence[Work], rounds: int) -> list[float]:
    """The contenders take turns, and each keeps its least processor time."""
    times = [[_spent_ms(work) for work in contenders] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def _spent_ms(work: Work) -> float:
    started = time.process_time()
    work()
    return 1000 * (time.process_time() - started)
