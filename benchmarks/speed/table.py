"""The results: kept as JSON while they come, and shown as the table in docs/performance.md."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

REFERENCE_MS = 55  # the targets are for a core on which sherpa-onnx embeds 3 s in this time
HEADING = "## Results\n"
TIMES = ("ms", "s")


@dataclass(frozen=True)
class Row:
    work: str
    unit: str
    ours: Sequence[float]
    against: str = ""
    theirs: Sequence[float] = ()
    least_ratio: float | None = None
    most: float | None = None  # a time is scaled to this machine first

    def ratios(self) -> list[float]:
        """Above 1, we are ahead."""
        pairs = zip(self.ours, self.theirs, strict=False)
        return [ours / theirs if self.unit == "/s" else theirs / ours for ours, theirs in pairs]

    def cells(self, scale: float) -> list[str]:
        theirs = f"{self.against}: {_figures(self.theirs, self.unit)}" if self.theirs else ""
        target, met = self._target(scale)
        verdict = target and ("met" if met else "**missed**")
        ours, ratios = _figures(self.ours, self.unit), _figures(self.ratios(), "×")
        return [self.work, ours, theirs, ratios, target, verdict]

    def _target(self, scale: float) -> tuple[str, bool]:
        if self.least_ratio:
            return f"≥ {self.least_ratio:g}×", min(self.ratios()) >= self.least_ratio
        if not self.most:
            return "", True
        if self.unit not in TIMES:
            return f"≤ {_figures([self.most], self.unit)}", max(self.ours) <= self.most
        most = self.most * scale
        return f"≤ {_figures([most], self.unit)} ({self.most:g})", max(self.ours) <= most


class Results(BaseModel):
    sherpa_ms: float = REFERENCE_MS
    parts: dict[str, list[Row]] = {}

    @property
    def scale(self) -> float:
        return self.sherpa_ms / REFERENCE_MS

    def publish(self, page: Path, order: Iterable[str]) -> None:
        """Replace the page's last section."""
        rows = [row.cells(self.scale) for part in order for row in self.parts.get(part, [])]
        lines = [
            f"{_processor()}, {len(os.sched_getaffinity(0))} cores, "
            f"Python {platform.python_version()}. sherpa-onnx embeds 3 s in "
            f"{self.sherpa_ms:.1f} ms here, so targets in ms and s are scaled by "
            f"{self.sherpa_ms:.1f} / {REFERENCE_MS} = {self.scale:.2f}. "
            "The unscaled target is in brackets.\n",
            "| Work | voiceid | Against | Ratio | Target | Result |",
            "|---|---|---|---|---|---|",
            *(f"| {' | '.join(cells)} |" for cells in rows),
        ]
        prose = page.read_text().partition(HEADING)[0]
        page.write_text("\n".join([prose + HEADING, *lines, ""]))


def _figures(values: Sequence[float], unit: str) -> str:
    numbers = (f"{v:,.{0 if abs(v) >= 100 else 1 if abs(v) >= 10 else 2}f}" for v in values)
    space = "" if unit in {"×", "/s"} else " "
    return f"{' / '.join(numbers)}{space}{unit}" if values else ""


def _processor() -> str:
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    family = f" (family {fields['cpu family']})" if "cpu family" in fields else ""
    vectors = " with VNNI" if has_vnni() else ""
    return f"{fields.get('model name', platform.machine())}{family}{vectors}"


def has_vnni() -> bool:
    return "_vnni" in Path("/proc/cpuinfo").read_text()
