"""From a folder of speakers to a report."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile

from app.audio.folders import speaker_folders
from app.audio.selection import AudioLimits
from app.errors import AppError, Problem
from app.evaluation.experiment import Experiment
from app.evaluation.loader import RecordingLoader
from app.evaluation.protocols import PROTOCOLS
from app.evaluation.report import Report
from app.evaluation.summary import faults_in, summarize
from app.scoring.registry import Recognizer, Registry
from app.services.progress import ProgressCallback
from app.settings import Settings


def load_engines(settings: Settings, specs: Sequence[str]) -> list[Recognizer]:
    """Each engine once, however it is spelled, or the default one. Variations are allowed."""
    registry = Registry(settings.models_dir, settings.engine)
    found = [registry.create(spec) if ":" in spec else registry.get(spec) for spec in specs]
    return list({one.engine.name: one for one in found or [registry.get()]}.values())


def evaluate(
    folder: Path,
    recognizers: Sequence[Recognizer],
    protocol: str = "sessions",
    *,
    max_false_match_rate: float,
    limits: AudioLimits,
    threads: int = 1,
    on_progress: ProgressCallback = lambda _done, _total: None,
) -> Report:
    speakers = speaker_folders(folder)
    if len(speakers) < 2:
        raise AppError(
            Problem.INVALID_REQUEST,
            f"{folder} needs a subfolder of recordings for each speaker, and two speakers at "
            f"least. It has {len(speakers)}.",
        )
    with TemporaryFile() as cache:
        loader = RecordingLoader(limits, cache)
        experiment = Experiment(PROTOCOLS[protocol], recognizers, loader, max_false_match_rate)
        experiment.run(speakers, threads, on_progress)
    if not experiment.tested:
        detail = f"Nothing can be tested: `{protocol}` needs {experiment.protocol.needs}."
        if faults := faults_in(folder, loader.faults):
            detail += f" Unusable files: {len(faults)}, first {faults[0].path}: {faults[0].reason}"
        raise AppError(Problem.INVALID_REQUEST, detail)
    return summarize(experiment, folder, speakers)
