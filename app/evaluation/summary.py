"""Turns a finished experiment into a report."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from app.evaluation.experiment import EngineRun, Experiment
from app.evaluation.metrics import Scorer, Tradeoff, bootstrap
from app.evaluation.report import (
    Confusion,
    Counts,
    DetCurve,
    EngineReport,
    Fault,
    Histogram,
    Report,
)
from app.evaluation.trials import NOBODY, Trials

FEW_SPEAKERS = 10
DET_POINTS = 200
NUM_BINS = 48
NAMES_SHOWN = 5
NOT_TEXT = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def as_text(name: object) -> str:
    """A file's name may hold bytes and control characters that JSON and SVG cannot."""
    return NOT_TEXT.sub(lambda found: f"\\u{ord(found[0]):04x}", str(name))


def summarize(experiment: Experiment, folder: Path, speakers: Mapping[str, list[Path]]) -> Report:
    names = [as_text(name) for name in speakers]
    words = [as_text(word) for word in experiment.round_names]
    partitions = [partition for rounds in experiment.rounds for partition in rounds.values()]
    counts = Counts(
        speakers=sum(map(bool, experiment.rounds)),
        files=sum(map(len, speakers.values())),
        enrolled_files=len({path for partition in partitions for path in partition.enroll}),
        tested_files=len(experiment.tested),
        unusable_files=len(experiment.loader.faults),
        trials=len(experiment.runs[0].genuine),
    )
    return Report(
        folder=as_text(folder.resolve().name),
        protocol=experiment.protocol.name,
        max_false_match_rate=experiment.max_false_match_rate,
        counts=counts,
        warnings=list(_warnings(experiment, names, counts)),
        engines=[_engine(run, folder, names, words) for run in experiment.runs],
        unusable=faults_in(folder, experiment.loader.faults),
    )


def faults_in(folder: Path, reasons: Mapping[Path, str]) -> list[Fault]:
    return [
        Fault(path=as_text(path.relative_to(folder).as_posix()), reason=as_text(reason))
        for path, reason in sorted(reasons.items())
    ]


def _warnings(experiment: Experiment, names: Sequence[str], counts: Counts) -> Iterator[str]:
    rounds = dict(zip(names, experiment.rounds, strict=True))
    tested = {names[test.speaker] for test in experiment.tested}
    if sharing := [n for n in names if any(one.shares_a_session for one in rounds[n].values())]:
        yield (
            f"Enrollment and test share a session for {_listed(sharing)}. The same room and "
            "microphone flatter every engine. For figures that hold on another day, keep each "
            "session in its own subfolder and use the `sessions` protocol."
        )
    if absent := [name for name in names if not rounds[name]]:
        yield f"Left out, with nothing usable to enroll: {_listed(absent)}."
    if untested := [name for name in names if rounds[name] and name not in tested]:
        yield f"Enrolled, but with no other recording to be tested on: {_listed(untested)}."
    if len(tested) < FEW_SPEAKERS:
        yield f"With fewer than {FEW_SPEAKERS} speakers tested, the intervals are too narrow."
    if counts.tested_files * experiment.max_false_match_rate < 1:
        yield (
            "There are too few test recordings to check the promise of naming at most "
            f"{100 * experiment.max_false_match_rate:g}% of strangers."
        )
    engines = [run.recognizer.engine.name for run in experiment.runs]
    if variations := [name for name in engines if "," in name]:
        yield (
            f"A variation decides with its plain engine's calibration. Judge "
            f"{' and '.join(variations)} by identification rate, EER and minDCF, which need none."
        )


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more


def _engine(run: EngineRun, folder: Path, names: list[str], words: list[str]) -> EngineReport:
    trials = run.trials
    scorer, genuine = Scorer(trials), trials.genuine
    right = genuine["first"] == genuine["speaker"]
    pairs = Counter(zip(genuine["speaker"].tolist(), genuine["first"].tolist(), strict=True))
    refused = {
        subject if isinstance(subject, Path) else folder / names[subject]: reason
        for subject, reason in run.refusals.items()
    }
    return EngineReport(
        name=run.recognizer.engine.name,
        metrics=bootstrap(scorer.figures, len(names)),
        enroll_ms=1000 * float(np.median(run.enrollment_seconds)),
        rate_by_speaker=_rates(right, genuine["speaker"], names),
        rate_by_word=dict(sorted(_rates(right, genuine["round"], words).items()))
        if any(words)
        else {},
        confusions=[
            Confusion(speaker=names[true], first=None if first == NOBODY else names[first], count=n)
            for (true, first), n in sorted(pairs.items())
        ],
        det=_det_curve(scorer.tradeoff(np.ones(len(names), int))),
        scores=_histogram(trials),
        refused=faults_in(folder, refused),
    )


def _rates(right: NDArray[np.bool_], groups: np.ndarray, labels: list[str]) -> dict[str, float]:
    hits, totals = np.bincount(groups, right), np.bincount(groups)
    return {labels[group]: hits[group] / totals[group] for group in np.flatnonzero(totals)}


def _det_curve(tradeoff: Tradeoff) -> DetCurve:
    """Thinned evenly along a DET plot's axis, which is in normal deviates."""
    if np.isnan(tradeoff.false_accepts).any():
        return DetCurve(far=[], mdr=[])
    levels = [0, *ndtr(np.linspace(-3.5, 3.5, DET_POINTS)), 1]
    kept = np.unique(np.searchsorted(tradeoff.misses, levels))
    return DetCurve(
        far=tradeoff.false_accepts[kept].round(6).tolist(),
        mdr=tradeoff.misses[kept].round(6).tolist(),
    )


def _histogram(trials: Trials) -> Histogram:
    genuine, impostors = trials.genuine["score"], trials.impostors["score"]
    genuine = genuine[np.isfinite(genuine)]
    edges = np.histogram_bin_edges(np.concatenate([genuine, impostors]), NUM_BINS)
    return Histogram(
        edges=edges.round(5).tolist(),
        genuine=np.histogram(genuine, edges)[0].tolist(),
        impostors=np.histogram(impostors, edges)[0].tolist(),
    )
