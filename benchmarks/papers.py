"""Repeat both papers' experiments, and rewrite the tables and plots of docs/papers.md.

    python -m benchmarks.papers SPEECH

SPEECH holds digits/SPEAKER/DIGIT-TAKE.wav and eval/SPEAKER/SESSION/FILE. The verdicts on the
page are computed here, so they follow the figures.
"""

import argparse
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from app.cli.output import progress
from app.evaluation.evaluate import evaluate, load_engines
from app.evaluation.metrics import Weights, bootstrap
from app.evaluation.plots import draw
from app.evaluation.report import METRICS, EngineReport, Report
from app.services.intake import audio_limits
from app.settings import Settings

DOCS = Path(__file__).resolve().parent.parent / "docs"

TABLE_III = {
    "vq:plp": "52:73%",
    "vq:mfcc": "42:63%",
    "vq:rasta-plp": "22:54%",
    "vq:rasta-plp-spectral": "20:46%",
}
CODEBOOKS = list(TABLE_III)
RIVALS = ["ggd:mfcc", "ggd:mfcc-lpc", "ggd:mfcc-delta-lpc", "ggd:mfcc-sdc-lpc"]
BEST = "ggd:mfcc-pca"
MIXTURES = [twin for name in (BEST, *RIVALS) for twin in (name, name.replace("ggd", "gmm"))]
REFERENCE = "compact"
SHOWN = {metric.key: metric for metric in METRICS}

# Our readings of "barely" and of "about 90%".
BARELY = 0.10
ABOUT_NINETY = 0.85

Runs = Mapping[str, Report]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("speech", type=Path)
    speech = parser.parse_args().speech
    with threadpool_limits(1):
        words = run(speech / "digits", "one-word", [*CODEBOOKS, REFERENCE])
        digits_split = run(speech / "digits", "split", [*MIXTURES, REFERENCE])
        eval_split = run(speech / "eval", "split", [*MIXTURES[:2], *RIVALS])
        sessions = run(speech / "eval", "sessions", [*CODEBOOKS, *MIXTURES, REFERENCE])

    first = {"`digits`, one word": words, "`eval`, sessions": sessions}
    second = {
        "`digits`, split": digits_split,
        "`eval`, split": eval_split,
        "`eval`, sessions": sessions,
    }
    rewrite_page(
        {
            "runs": runs_table(first | second),
            "vq-rates": rates_table(first, [*CODEBOOKS, REFERENCE], TABLE_III),
            "vq-claims": table(["Claim", *first], first_claims(first)),
            "ggd-rates": rates_table(second, [*MIXTURES, REFERENCE], {BEST: "about 90%"}),
            "ggd-claims": table(["Claim", *second], second_claims(second)),
            "verification": verification_table(sessions),
        }
    )
    save_plots(words, CODEBOOKS, "digits", ["speakers", "words"])
    save_plots(sessions, CODEBOOKS, "eval", ["speakers"])
    save_plots(digits_split, MIXTURES, "digits-split", ["mixtures"])
    save_plots(sessions, MIXTURES, "eval", ["mixtures"])
    save_plots(sessions, ["vq:plp", "vq:mfcc", *MIXTURES[:2], REFERENCE], "eval", ["det"])


def run(folder: Path, protocol: str, engines: Sequence[str]) -> Report:
    settings = Settings(max_false_match_rate=0.01)
    with progress(f"{folder.name}, {protocol}") as on_progress:
        return evaluate(
            folder,
            load_engines(settings, engines),
            protocol,
            max_false_match_rate=settings.max_false_match_rate,
            limits=audio_limits(settings),
            threads=Settings().batch_threads,
            on_progress=on_progress,
        )


def engine_of(report: Report, name: str) -> EngineReport:
    return next(engine for engine in report.engines if engine.name == name)


def first_claims(runs: Runs) -> Iterator[list[str]]:
    for better, worse in pairwise(CODEBOOKS):
        yield ranking_claim(runs, better, worse)
    for name in CODEBOOKS[:2]:
        cells = [word_verdict(engine_of(report, name)) for report in runs.values()]
        yield [f"The training word barely matters to `{name}`", *cells]


def second_claims(runs: Runs) -> Iterator[list[str]]:
    rates = [engine_of(run, BEST).metrics["identification_rate"].value for run in runs.values()]
    cells = [f"{verdict(rate >= ABOUT_NINETY)}: {rate:.1%}" for rate in rates]
    yield [f"`{BEST}` reaches about 90%", *cells]
    for rival in (MIXTURES[1], *RIVALS):
        yield ranking_claim(runs, BEST, rival)


def verdict(holds: bool) -> str:
    return "Reproduces" if holds else "**Does not reproduce**"


def word_verdict(engine: EngineReport) -> str:
    if not engine.rate_by_word:
        return "–"
    low, high = min(engine.rate_by_word.values()), max(engine.rate_by_word.values())
    return f"{verdict(high - low <= BARELY)}: {low:.1%} to {high:.1%}"


def ranking_claim(runs: Runs, better: str, worse: str) -> list[str]:
    cells = [lead(engine_of(run, better), engine_of(run, worse)) for run in runs.values()]
    return [f"`{better}` beats `{worse}`", *cells]


def lead(better: EngineReport, worse: EngineReport) -> str:
    """The difference in identification rate. Each draw of speakers serves both engines."""
    speakers = list(better.rate_by_speaker)
    trials = np.array([sum(c.count for c in better.confusions if c.speaker == s) for s in speakers])
    gaps = np.array([better.rate_by_speaker[s] - worse.rate_by_speaker[s] for s in speakers])

    def points(counts: Weights) -> dict[str, float]:
        return {"lead": round(100 * np.average(gaps, weights=counts * trials), 9)}

    gap = bootstrap(points, len(speakers))["lead"]
    outcome = verdict(gap.low > 0) if gap.low > 0 or gap.high < 0 else "**No clear difference**"
    return f"{outcome}: {gap.value:+.1f} ({gap.low:+.1f} to {gap.high:+.1f})"


def runs_table(runs: Runs) -> str:
    header = ["Run", "Speakers", "Files enrolled", "Files tested", "Files unusable", "Trials"]
    fields = ["speakers", "enrolled_files", "tested_files", "unusable_files", "trials"]
    rows = ([name, *(str(getattr(run.counts, f)) for f in fields)] for name, run in runs.items())
    return table(header, rows)


def rates_table(runs: Runs, engines: Sequence[str], claimed: Mapping[str, str]) -> str:
    def cell(report: Report, name: str) -> str:
        tried = any(engine.name == name for engine in report.engines)
        return figure(engine_of(report, name), "identification_rate") if tried else "–"

    rows = (
        [f"`{name}`", claimed.get(name, "–"), *(cell(report, name) for report in runs.values())]
        for name in engines
    )
    return table(["Engine", "The paper", *runs], rows)


def verification_table(report: Report) -> str:
    keys = ["ar", "far", "mdr", "eer", "strangers_named"]
    rows = ([f"`{e.name}`", *(figure(e, key) for key in keys)] for e in report.engines)
    return table(["Engine", *(SHOWN[key].label for key in keys)], rows)


def figure(engine: EngineReport, key: str) -> str:
    return f"{SHOWN[key].value(engine)} ({SHOWN[key].interval(engine)})"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def rewrite_page(tables: Mapping[str, str]) -> None:
    """Each table replaces what stands between its <!-- NAME --> and the next <!-- end -->."""
    page = DOCS / "papers.md"
    text = re.sub(
        r"(?s)<!-- ([\w-]+) -->.*?<!-- end -->",
        lambda found: f"<!-- {found[1]} -->\n\n{tables[found[1]]}\n\n<!-- end -->",
        page.read_text("utf-8"),
    )
    page.write_text(text, "utf-8")


def save_plots(report: Report, engines: Sequence[str], run_name: str, names: list[str]) -> None:
    chosen = report.model_copy(update={"engines": [engine_of(report, name) for name in engines]})
    for name, svg in draw(chosen, names).items():
        (DOCS / "images" / f"papers-{run_name}-{name}.svg").write_text(svg, "utf-8")


if __name__ == "__main__":
    main()
