"""Rebuilds the calibrations: python -m training.calibration SPEECH MODELS WORK [ENGINE...]"""

import argparse
import pickle
from functools import cache
from pathlib import Path

import numpy as np

from app.engines import classic
from app.engines.base import Engine
from app.engines.neural.engine import NeuralEngine
from app.files import atomic_write
from app.models.store import ModelStore
from app.scoring.calibration import Calibration, shipped_path
from app.scoring.impostors import ImpostorModel
from app.scoring.normalization import ScoreNormalization
from app.scoring.registry import BUILT_IN_MODELS, fingerprint_of
from training import corpus
from training.calibration import fit
from training.calibration.populations import Speaker, load_populations
from training.calibration.scores import Enrolled, Scores, enroll_all, score_all
from training.calibration.thresholds import fit_duplicate_score, fit_similarity

NEURAL_POPULATION = 300  # rates of one pair in thousands show only among many pairs
CLASSIC_POPULATION = 40  # there are 24 such engines, and their voiceprints are slow to fit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="holds train/ and noise/train/")
    parser.add_argument("models", type=Path, help="a models folder with campplus installed")
    parser.add_argument("work", type=Path, help="keeps what each engine made of the speech")
    parser.add_argument("engines", nargs="*", help="default: all")
    args = parser.parse_args()
    store = ModelStore(args.models)
    args.work.mkdir(parents=True, exist_ok=True)

    @cache
    def populations(for_compact: bool, most: int) -> dict[str, list[Speaker]]:
        choose = _held_out_and_actors if for_compact else corpus.speakers
        return load_populations(args.speech, choose(args.speech / "train"), most)

    for name in args.engines or [*BUILT_IN_MODELS, *classic.NAMES]:
        engine = classic.create(name) if ":" in name else NeuralEngine(store.load(name))
        most = CLASSIC_POPULATION if ":" in name else NEURAL_POPULATION
        saved = args.work / f"{fingerprint_of(engine)}.pickle"
        if not saved.exists():
            enrolled = enroll_all(engine, populations(name == "compact", most))
            with atomic_write(saved) as file:
                pickle.dump(enrolled, file)
        speakers, normalization = pickle.loads(saved.read_bytes())
        calibrate(engine, speakers, normalization).write(shipped_path(name))


def calibrate(
    engine: Engine, speakers: list[Enrolled], normalization: ScoreNormalization
) -> Calibration:
    scores = score_all(engine, normalization, speakers)
    calibration = Calibration(normalization=normalization, impostors=fit.BLANK)
    if isinstance(engine, NeuralEngine):
        thresholds = {
            "duplicate_score": fit_duplicate_score(scores),
            "similarity": fit_similarity(engine, normalization, speakers),
        }
        calibration = calibration.model_copy(update=thresholds)
    impostors = _fit_impostors(engine.name, scores, calibration.duplicate_score)
    return calibration.model_copy(update={"impostors": impostors})


def _held_out_and_actors(root: Path) -> list[Path]:
    """The eight actors who are held out cannot show how widely scores vary in a studio."""
    actors = [speaker for speaker in corpus.speakers(root) if corpus.corpus_of(speaker) == "crema"]
    return sorted({*corpus.held_out(root), *actors})


def _fit_impostors(name: str, scores: Scores, duplicate_score: float) -> ImpostorModel:
    trials = fit.draw_trials(scores, duplicate_score)
    if name == "compact":
        # It is blind to what each corpus shares, so they cannot show how a group shifts scores.
        other = Calibration.shipped("campplus").impostors
        model = fit.fit_impostors(trials, other, fit.USUAL_TERMS - fit.CENTRE_SLOPES)
    else:
        model = fit.fit_impostors(trials, fit.BLANK, fit.USUAL_TERMS)
    if name == "campplus":  # the others' populations hold no large collection
        large = fit.draw_trials(scores, duplicate_score, large=True)
        model = fit.fit_impostors(large, model, fit.LARGE_TERMS)
    print(name, _strangers_named(trials, model), flush=True)
    return model


def _strangers_named(trials: fit.Trials, model: ImpostorModel) -> str:
    named = trials.named(model)
    return ", ".join(
        f"{name} {named[trials.by_stranger & (trials.populations == name)].mean():.1%}"
        for name in np.unique(trials.populations)
    )


if __name__ == "__main__":
    main()
