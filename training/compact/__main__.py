"""Train `compact` and write WORK/compact.onnx. Run it again to carry on after an interruption."""

import argparse
from pathlib import Path

import numpy as np
import torch

from training.compact import teacher
from training.compact.backend import Crops
from training.compact.examples import Examples
from training.compact.export import export
from training.compact.model import Model
from training.compact.train import train

NETWORK_SEEDS = (1, 2)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.compact", description=__doc__)
    parser.add_argument("speech", type=Path, help="the folder that holds train/ and noise/train/")
    parser.add_argument("work", type=Path, help="a folder for the checkpoints and the result")
    arguments = parser.parse_args()

    torch.set_num_threads(1)
    work = arguments.work
    work.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    examples = Examples(arguments.speech, rng)
    descriptions = work / "teacher.pt"
    if not descriptions.exists():
        torch.save(teacher.describe(examples.voices), descriptions)
    networks = [
        train(examples, torch.load(descriptions), work / f"network-{seed}.pt", seed)
        for seed in NETWORK_SEEDS
    ]
    crops = Crops.drawn_from(examples, rng)
    export(Model(networks, crops).eval(), crops.features[::8, 0], work / "compact.onnx")


if __name__ == "__main__":
    main()
