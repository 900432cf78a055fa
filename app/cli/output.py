"""Results go to stdout and all else to stderr. Names are never read as markup or escapes."""

import csv
import io
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

from typer import confirm

# Control characters, line separators, changes of direction, and bytes that are not text.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
UNLIMITED_WIDTH = 10_000

type Rows = Iterable[Sequence[object]]


def prepare_streams() -> None:
    """Files and pipes get UTF-8, whatever the locale. A terminal gets escapes for what it lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def printable(text: str) -> str:
    return UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def say(line: str) -> None:
    sys.stdout.write(f"{printable(line)}\n")  # in one piece, since threads share it


def note(line: str) -> None:
    sys.stderr.write(f"{printable(line)}\n")


def confirm_erasing(what: str) -> None:
    if sys.stdin.isatty():
        confirm(printable(f"Erase {what} for good?"), abort=True, err=True)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def print_json(document: object) -> None:
    text = json.dumps(
        document, indent=2, ensure_ascii=False, default=lambda model: model.model_dump(mode="json")
    )
    for line in text.split("\n"):
        say(line)


def print_csv(header: Sequence[str], rows: Rows) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([_inert(cell) if isinstance(cell, str) else cell for cell in r] for r in rows)


def _inert(cell: str) -> str:
    """A leading quote makes a spreadsheet take a formula for text.

    Where the list separator is a semicolon, what follows one starts a cell too.
    """
    parts = printable(cell).split(";")
    return ";".join(f"'{p}" if p.lstrip(' "').startswith(FORMULA_STARTS) else p for p in parts)


def print_table(header: Sequence[str], rows: Rows) -> None:
    """None is an empty cell. In a pipe, each row stays on one line."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(title, overflow="fold") for title in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text("" if cell is None else printable(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else UNLIMITED_WIDTH).print(table)


@contextmanager
def progress(title: str) -> Iterator[Callable[[float, int | None], None]]:
    """A bar on a terminal, and nothing elsewhere. Call what it yields with (done, total)."""
    from rich import progress as bars
    from rich.console import Console

    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not sys.stderr.isatty(),
    )
    task = display.add_task(printable(title), total=None)
    with display:
        yield lambda done, total: display.update(task, completed=done, total=total)


def map_with_progress[Item, Result](
    title: str, work: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> list[Result]:
    """Several at a time. The results are in the items' order, and a failure starts no more."""
    from concurrent.futures import ThreadPoolExecutor, as_completed

    pool = ThreadPoolExecutor(jobs)
    try:
        with progress(title) as report:
            futures = [pool.submit(work, item) for item in items]
            for done, future in enumerate(as_completed(futures), 1):
                future.result()
                report(done, len(items))
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # closing the client ends those that run
