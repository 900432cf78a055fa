"""A report as one HTML file that needs nothing else."""

import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path

from app.evaluation.protocols import PROTOCOLS
from app.evaluation.report import METRICS, EngineReport, Fault, Report

STYLE_FILE = Path(__file__).with_name("page.css")
POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
CAPTIONS = {
    "det": (
        "Detection error trade-off",
        "Misses against false acceptances, as the threshold moves. Lower left is better.",
    ),
    "scores": ("Score distributions", "The less the two overlap, the better the engine."),
    "speakers": ("Rate per speaker", "How often each speaker ranks first on their own recordings."),
    "words": ("Rate per training word", "Enrolled on one word, and tested on all the others."),
    "mixtures": (
        "Generalized gamma against Gaussian",
        "Both mixtures on each feature set, with 95% confidence intervals.",
    ),
    "confusion": (
        "Confusion matrix",
        "Mistakes lie off the diagonal. “(other)” is a refusal, or a speaker who is not shown.",
    ),
}


def render(report: Report, plots: Mapping[str, str]) -> str:
    """`plots` holds SVG by name, and may be empty."""
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>{escape(report.folder)} · voiceid evaluation</title>
<style>{STYLE_FILE.read_text("utf-8")}</style>
<main>
{"".join(_parts(report, plots))}
</main>
</html>
"""


def _parts(report: Report, plots: Mapping[str, str]) -> Iterator[str]:
    yield _header(report)
    if report.warnings:
        items = "".join(f"<li>{_prose(warning)}</li>" for warning in report.warnings)
        yield f'<ul class="warnings">{items}</ul>'
    yield _results(report)
    for name, svg in plots.items():
        yield _section(*CAPTIONS[name], f'<figure class="wide">{svg}</figure>')
    if report.unusable:
        lead = "These count in no figure."
        yield _section("Unusable files", lead, _faults(report.unusable))
    refusals = "".join(
        f"<h3>{escape(engine.name)}</h3>{_faults(engine.refused)}"
        for engine in report.engines
        if engine.refused
    )
    if refusals:
        yield _section(
            "Refused", "The service would refuse these, so they count as misses.", refusals
        )


def _header(report: Report) -> str:
    counts = report.counts
    facts = {
        "Speakers": counts.speakers,
        "Files enrolled": counts.enrolled_files,
        "Files tested": counts.tested_files,
        "Files unusable": counts.unusable_files,
        "Trials": counts.trials,
    }
    tiles = "".join(f"<div><dt>{name}</dt><dd>{n:,}</dd></div>" for name, n in facts.items())
    return (
        f'<header><p class="brand">voiceid evaluation</p><h1>{escape(report.folder)}</h1>'
        f"<p>Protocol <code>{report.protocol}</code>. {PROTOCOLS[report.protocol].summary}</p>"
        f'<dl class="facts">{tiles}</dl></header>'
    )


def _results(report: Report) -> str:
    promise = report.max_false_match_rate
    head = "".join(f'<th scope="col">{metric.label}</th>' for metric in METRICS)
    rows = "".join(_row(engine, promise) for engine in report.engines)
    meanings = "".join(f"<div><dt>{m.label}</dt><dd>{m.meaning}</dd></div>" for m in METRICS)
    return _section(
        "Results",
        f"The service promises to name at most {100 * promise:g}% of strangers. "
        "Under each figure is its 95% confidence interval over speakers.",
        f'<div class="wide"><table class="results"><thead><tr><th scope="col">Engine</th>{head}'
        f'</tr></thead><tbody>{rows}</tbody></table></div><dl class="meanings">{meanings}</dl>',
    )


def _row(engine: EngineReport, promise: float) -> str:
    cells = []
    for metric in METRICS:
        broken = metric.key == "strangers_named" and engine.breaks(promise)
        flag = "<mark>over the promise</mark>" if broken else ""
        cells.append(
            f"<td>{metric.value(engine)}<small>{metric.interval(engine)}</small>{flag}</td>"
        )
    name = escape(engine.name).replace(",", ",<wbr>")
    return f'<tr><th scope="row">{name}</th>{"".join(cells)}</tr>'


def _faults(faults: Sequence[Fault]) -> str:
    rows = "".join(f"<tr><td>{escape(f.path)}</td><td>{_prose(f.reason)}</td></tr>" for f in faults)
    return f'<table class="faults">{rows}</table>'


def _section(title: str, lead: str, content: str) -> str:
    return f"<section><h2>{title}</h2><p>{lead}</p>{content}</section>\n"


def _prose(text: str) -> str:
    return re.sub(r"`(\w+)`", r"<code>\1</code>", escape(text))
