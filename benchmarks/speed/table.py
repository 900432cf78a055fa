"""The results: kept as JSON while they come, and shown as the table in docs/performance.md."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

TABLE = re.compile(r"^Measured on .*\n(\n\|.*)+", re.MULTILINE)


@dataclass(frozen=True)
class Row:
    work: str
    unit: str
    ours: Sequence[float]
    against: str = ""
    theirs: Sequence[float] = ()
    published: bool = False  # in the manual; the others are only printed

    def cells(self) -> list[str]:
        """A ratio above 1 means that we are ahead."""
        pairs = zip(self.ours, self.theirs, strict=False)
        ratios = [ours / theirs if self.unit == "/s" else theirs / ours for ours, theirs in pairs]
        theirs = f"{self.against}: {_figures(self.theirs, self.unit)}" if self.theirs else ""
        return [self.work, _figures(self.ours, self.unit), theirs, _figures(ratios, "×")]


class Results(BaseModel):
    parts: dict[str, list[Row]] = {}

    def publish(self, page: Path, order: Iterable[str]) -> None:
        """Replace the page's first table, and the line above it."""
        rows = [row for part in order for row in self.parts.get(part, []) if row.published]
        lines = [
            f"Measured on {_processor()}, with {os.process_cpu_count()} cores and "
            f"Python {platform.python_version()}.\n",
            "| Work | voiceid | Against | Ratio |",
            "|---|---|---|---|",
            *(f"| {' | '.join(row.cells())} |" for row in rows),
        ]
        page.write_text(TABLE.sub(lambda _: "\n".join(lines), page.read_text(), count=1))


def _figures(values: Sequence[float], unit: str) -> str:
    numbers = (f"{v:,.{0 if abs(v) >= 100 else 1 if abs(v) >= 10 else 2}f}" for v in values)
    space = "" if unit in {"×", "/s"} else " "
    return f"{' / '.join(numbers)}{space}{unit}" if values else ""


def _processor() -> str:
    text = Path("/proc/cpuinfo").read_text()
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", text, re.MULTILINE))
    family = f" (family {fields['cpu family']})" if "cpu family" in fields else ""
    vectors = ", which has VNNI" if "_vnni" in text else ""
    return f"{fields.get('model name', platform.machine())}{family}{vectors}"
