"""Several requests at a time, under a progress bar."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from app.cli.output import progress

Item = TypeVar("Item")
Result = TypeVar("Result")


async def each[Item, Result](
    title: str, items: Sequence[Item], work: Callable[[Item], Awaitable[Result]], jobs: int
) -> list[Result]:
    """The results in the items' order. The first failure stops the rest."""
    waiting = enumerate(items)
    results: dict[int, Result] = {}

    async def take_turns() -> None:
        for position, item in waiting:
            results[position] = await work(item)
            report(len(results), len(items))

    with progress(title) as report:
        report(0, len(items))
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(jobs, len(items))):
                    group.create_task(take_turns())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
    return [results[position] for position in range(len(items))]
