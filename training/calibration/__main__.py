"""Rebuilds the engines' calibrations: python -m training.calibration SPEECH MODELS [ENGINE...]"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np

from app.engines import classic
from app.engines.calibration import Calibration
from app.engines.neural.store import ModelStore
from app.engines.registry import BUILT_IN_MODELS, shipped_calibration, shipped_calibration_path
from training import corpus
from training.calibration.crowds import Speaker, load_crowds
from training.calibration.fit import Trials, draw_trials, fit_strangers
from training.calibration.scores import score_crowds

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
    def crowds(held_out: bool, most: int) -> dict[str, list[Speaker]]:
        choose = corpus.held_out if held_out else corpus.speakers
        return load_crowds(args.speech, choose(args.speech / "train"), most)

    for name in args.engines or [*BUILT_IN_MODELS, *classic.NAMES]:
        # Only `compact` learned these voices, so only it needs the held-out ones.
        speakers = crowds(name == "compact", CLASSIC_CROWD if ":" in name else NEURAL_CROWD)
        engine = classic.create(name) if ":" in name else store.load(name)
        scores = score_crowds(engine, speakers)
        trials = draw_trials(scores)
        # Too few speakers are held out to fit slopes, so `compact` has those of the other network.
        slopes_of = shipped_calibration("campplus").strangers if name == "compact" else None
        calibration = Calibration(scale=scores.scale, strangers=fit_strangers(trials, slopes_of))
        calibration.write(shipped_calibration_path(name))
        print(name, _strangers_named(trials, calibration), flush=True)


def _strangers_named(trials: Trials, calibration: Calibration) -> str:
    named = trials.named(calibration.strangers)
    return ", ".join(
        f"{crowd} {named[trials.by_stranger & (trials.crowds == crowd)].mean():.1%}"
        for crowd in np.unique(trials.crowds)
    )


main()
