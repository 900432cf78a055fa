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
from training.calibration.populations import (
    CORPORA,
    UNFAMILIAR,
    Speaker,
    load_populations,
    load_unfamiliar,
)
from training.calibration.scores import Enrolled, enroll_all, normalize, score_all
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
        saved = args.work / f"{fingerprint_of(engine)}.pickle"
        if not saved.exists():
            most = CLASSIC_POPULATION if ":" in name else NEURAL_POPULATION
            groups = populations(name == "compact", most)
            speakers = enroll_all(engine, groups)
            normalization = normalize(engine, groups, speakers)
            if name == "compact":
                folders = _held_out_and_actors(args.speech / "train")
                speakers += enroll_all(engine, load_unfamiliar(args.speech, folders))
            with atomic_write(saved) as file:
                pickle.dump((speakers, normalization), file)
        calibrate(engine, *pickle.loads(saved.read_bytes())).write(shipped_path(name))


def calibrate(
    engine: Engine, speakers: list[Enrolled], normalization: ScoreNormalization
) -> Calibration:
    scores = score_all(engine, normalization, speakers)
    calibration = Calibration(normalization=normalization, impostors=fit.BLANK)
    if isinstance(engine, NeuralEngine):
        familiar = [one for one in speakers if one.population not in UNFAMILIAR]
        thresholds = {
            "duplicate_score": fit_duplicate_score(scores),
            "similarity": fit_similarity(engine, normalization, familiar),
        }
        calibration = calibration.model_copy(update=thresholds)
    trials = fit.draw_trials(scores, calibration.duplicate_score)
    impostors = fit.fit_impostors(trials)
    _report(engine.name, trials, dict.fromkeys(np.unique(trials.populations), impostors))
    if isinstance(engine, NeuralEngine):
        _report("each corpus left out of the fit", trials, _without_each_corpus(trials))
    return calibration.model_copy(update={"impostors": impostors})


def _held_out_and_actors(root: Path) -> list[Path]:
    """The eight actors who are held out cannot show how widely scores vary in a studio."""
    actors = [speaker for speaker in corpus.speakers(root) if corpus.corpus_of(speaker) == "crema"]
    return sorted({*corpus.held_out(root), *actors})


def _without_each_corpus(trials: fit.Trials) -> dict[str, ImpostorModel]:
    """Mixed collections hold speakers of every corpus, so they are left out too."""
    names, unmixed = trials.populations, ~np.isin(trials.populations, ["mixed", "adults"])
    return {
        name: fit.fit_impostors(trials.only(unmixed & ~np.char.startswith(names, name)))
        for name in CORPORA
    }


def _report(title: str, trials: fit.Trials, models: dict[str, ImpostorModel]) -> None:
    """The share of each population's strangers that its model names."""
    strangers = trials.only(trials.by_stranger)
    rates = (
        f"{name} {strangers.named(model)[strangers.populations == name].mean():.1%}"
        for name, model in models.items()
    )
    print(f"{title}:", ", ".join(rates), flush=True)


if __name__ == "__main__":
    main()
