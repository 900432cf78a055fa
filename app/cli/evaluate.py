"""`voiceid evaluate`"""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from app.cli.local import load_settings
from app.cli.options import MaxFalseMatchRate
from app.cli.output import UNLIMITED_WIDTH, counted, note, progress, say
from app.cli.plotting import can_plot

if TYPE_CHECKING:
    from app.evaluation.report import Report

FILES_LISTED = 10


class ProtocolName(StrEnum):
    SESSIONS = "sessions"
    ONE_WORD = "one-word"
    SPLIT = "split"


def evaluate(
    folder: Annotated[
        Path, Argument(exists=True, file_okay=False, help="Holds a subfolder for each speaker.")
    ],
    engine: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="An engine, or a variation such as vq:mfcc,codewords=32. Repeat it to compare.",
        ),
    ] = None,
    protocol: Annotated[
        ProtocolName,
        Option(
            help="Enroll on each speaker's first subfolder, on each word in turn (WORD-TAKE.wav), "
            "or on 80% of their files. The rest are the tests."
        ),
    ] = ProtocolName.SESSIONS,
    out: Annotated[
        Path, Option(file_okay=False, metavar="FOLDER", help="For report.html and report.json.")
    ] = Path("report"),
    max_false_match_rate: MaxFalseMatchRate = None,
) -> None:
    """Measure engines on your own recordings. No stored data is touched."""
    settings = load_settings()
    from app.evaluation import evaluate as evaluation
    from app.evaluation.page import render
    from app.services.intake import audio_limits

    recognizers = evaluation.load_engines(settings, engine or [])
    out.mkdir(parents=True, exist_ok=True)
    with progress("Evaluating") as on_progress:
        report = evaluation.evaluate(
            folder,
            recognizers,
            protocol,
            max_false_match_rate=max_false_match_rate or settings.max_false_match_rate,
            limits=audio_limits(settings),
            threads=settings.batch_threads,
            on_progress=on_progress,
        )
    (out / "report.json").write_text(report.model_dump_json(indent=1) + "\n", "utf-8")
    _print_results(report)
    _print_caveats(report)
    (out / "report.html").write_text(render(report, _plots(report)), "utf-8")
    note(f"Wrote {out / 'report.html'} and {out / 'report.json'}.")


def _plots(report: Report) -> dict[str, str]:
    if not can_plot():
        return {}
    from app.evaluation.plots import draw

    return draw(report)


def _print_results(report: Report) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from app.evaluation.report import IDENTIFYING, VERIFYING

    counts, promise = report.counts, report.max_false_match_rate
    say(
        f"{counted(counts.speakers, 'speaker')}, {counted(counts.trials, 'trial')}, protocol "
        f"{report.protocol}. Files: {counts.enrolled_files} enrolled, {counts.tested_files} "
        f"tested, {counts.unusable_files} unusable."
    )
    console = Console(width=None if sys.stdout.isatty() else UNLIMITED_WIDTH)
    # Two narrow tables fit a terminal, however many engines there are.
    for metrics in (IDENTIFYING, VERIFYING):
        columns = (Column(metric.label, justify="right", overflow="fold") for metric in metrics)
        table = Table(
            Column("Engine", overflow="fold"), *columns, box=box.SIMPLE_HEAD, pad_edge=False
        )
        for engine in report.engines:
            cells = (
                Text.assemble(metric.value(engine), (f"\n{metric.interval(engine)}", "dim"))
                for metric in metrics
            )
            table.add_row(Text(engine.name.replace(",", ",\n"), "bold"), *cells)
        console.print(table)
    say("Under each figure is its 95% confidence interval over speakers.")
    breakers = [engine.name for engine in report.engines if engine.breaks(promise)]
    verdict = f" Clearly over it here: {', '.join(breakers)}." if breakers else ""
    say(f"The promise is to name at most {100 * promise:g}% of strangers.{verdict}")


def _print_caveats(report: Report) -> None:
    for fault in report.unusable[:FILES_LISTED]:
        note(f"Left out {fault.path}: {fault.reason}")
    if len(report.unusable) > FILES_LISTED:
        note(f"The report lists all {len(report.unusable)} unusable files.")
    for engine in report.engines:
        if engine.refused:
            refusals = counted(len(engine.refused), "refusal")
            note(f"{engine.name}: {refusals}, counted as misses and listed in the report.")
    for warning in report.warnings:
        note(f"Warning: {warning}")
