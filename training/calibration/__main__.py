"""Rebuilds the engines' calibrations: python -m training.calibration SPEECH MODELS [ENGINE...]"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np

from app.engines import classic
from app.engines.neural.engine import NeuralEngine
from app.models.store import ModelStore
from app.scoring.calibration import Calibration
from app.scoring.impostors import ImpostorModel
from app.scoring.registry import BUILT_IN_MODELS, shipped_calibration, shipped_calibration_path
from training import corpus
from training.calibration import fit
from training.calibration.crowds import Speaker, load_crowds
from training.calibration.scores import Scores, score_crowds

NEURAL_CROWD = 300  # rates of one pair in thousands show only among many pairs
CLASSIC_CROWD = 40  # there are 24 such engines, and their voiceprints are slow to fit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="holds train/ and noise/train/")
    parser.add_argument("models", type=Path, help="a models folder with campplus installed")
    parser.add_argument("engines", nargs="*", help="default: all")
    args = parser.parse_args()
    store = ModelStore(args.models)

    @cache
    def crowds(for_compact: bool, most: int) -> dict[str, list[Speaker]]:
        choose = _held_out_and_actors if for_compact else corpus.speakers
        return load_crowds(args.speech, choose(args.speech / "train"), most)

    for name in args.engines or [*BUILT_IN_MODELS, *classic.NAMES]:
        speakers = crowds(name == "compact", CLASSIC_CROWD if ":" in name else NEURAL_CROWD)
        engine = classic.create(name) if ":" in name else NeuralEngine(store.load(name))
        scores = score_crowds(engine, speakers)
        trials = fit.draw_trials(scores)
        calibration = Calibration(scale=scores.scale, strangers=_fitted(name, scores, trials))
        calibration.write(shipped_calibration_path(name))
        print(name, _strangers_named(trials, calibration), flush=True)


def _held_out_and_actors(root: Path) -> list[Path]:
    """The eight actors who are held out cannot show how widely scores vary in a studio."""
    actors = [speaker for speaker in corpus.speakers(root) if corpus.corpus_of(speaker) == "crema"]
    return sorted({*corpus.held_out(root), *actors})


def _fitted(name: str, scores: Scores, trials: fit.Trials) -> ImpostorModel:
    if name == "compact":
        # It is blind to what each corpus shares, so they cannot show how a crowd shifts scores.
        other = shipped_calibration("campplus").strangers
        return fit.fit_strangers(trials, other, fit.USUAL_TERMS - fit.CENTRE_SLOPES)
    model = fit.fit_strangers(trials, fit.BLANK, fit.USUAL_TERMS)
    if name in classic.NAMES:
        return model  # their crowds hold no large collection
    return fit.fit_strangers(fit.draw_trials(scores, large=True), model, fit.LARGE_TERMS)


def _strangers_named(trials: fit.Trials, calibration: Calibration) -> str:
    named = trials.named(calibration.strangers)
    return ", ".join(
        f"{crowd} {named[trials.by_stranger & (trials.crowds == crowd)].mean():.1%}"
        for crowd in np.unique(trials.crowds)
    )


main()
