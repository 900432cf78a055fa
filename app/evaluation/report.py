"""What an evaluation found. This is the schema of report.json."""

from dataclasses import dataclass

from pydantic import BaseModel

from app.evaluation.metrics import Estimate


class Fault(BaseModel, frozen=True):
    path: str
    reason: str


class Confusion(BaseModel, frozen=True):
    speaker: str
    first: str | None  # null for a refused recording
    count: int


class DetCurve(BaseModel, frozen=True):
    far: list[float]
    mdr: list[float]


class Histogram(BaseModel, frozen=True):
    edges: list[float]
    genuine: list[int]
    impostors: list[int]


class EngineReport(BaseModel, frozen=True):
    name: str
    metrics: dict[str, Estimate | None]
    enroll_ms: float
    rate_by_speaker: dict[str, float]
    rate_by_word: dict[str, float]
    confusions: list[Confusion]
    det: DetCurve
    scores: Histogram
    refused: list[Fault]

    def breaks(self, promise: float) -> bool:
        """Whether more strangers were named than chance can explain."""
        strangers = self.metrics["strangers_named"]
        return strangers is not None and strangers.low > promise


class Counts(BaseModel, frozen=True):
    speakers: int
    files: int
    enrolled_files: int
    tested_files: int
    unusable_files: int
    trials: int


class Report(BaseModel, frozen=True):
    folder: str
    protocol: str
    max_false_match_rate: float
    counts: Counts
    warnings: list[str]
    engines: list[EngineReport]
    unusable: list[Fault]


@dataclass(frozen=True)
class Metric:
    """How one of an engine's `metrics` is shown."""

    key: str
    label: str
    meaning: str
    decimals: int = 1
    factor: float = 100
    unit: str = "%"

    def value(self, engine: EngineReport) -> str:
        estimate = engine.metrics[self.key]
        return f"{self._number(estimate.value)}{self.unit}" if estimate else "–"

    def interval(self, engine: EngineReport) -> str:
        estimate = engine.metrics[self.key]
        return f"{self._number(estimate.low)}–{self._number(estimate.high)}" if estimate else ""

    def _number(self, value: float) -> str:
        return f"{self.factor * value:.{self.decimals}f}"


IDENTIFYING = (
    Metric("identification_rate", "Identification rate", "The right speaker ranks first of all."),
    Metric("named", "Named rightly", "With half of the speakers enrolled, one gets their name."),
    Metric("strangers_named", "Strangers named", "One of the other half gets a name."),
    Metric("identify_ms", "Time", "Median processor time to decode and identify.", 1, 1, " ms"),
)
VERIFYING = (
    Metric("ar", "AR", "Acceptance rate: verifying accepts the true speaker."),
    Metric("far", "FAR", "False acceptance rate: verifying accepts an impostor.", 2),
    Metric("mdr", "MDR", "Missed detection rate: verifying turns the true speaker away."),
    Metric("eer", "EER", "Equal error rate: FAR and MDR at the threshold where they meet."),
    Metric("min_dcf", "minDCF", "Least cost if 1% of claims are true; 1 refuses all.", 3, 1, ""),
)
METRICS = IDENTIFYING + VERIFYING
