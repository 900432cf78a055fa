"""Train `compact` and write WORK/compact.onnx. Run it again to carry on after an interruption."""

import argparse
from pathlib import Path

import numpy as np
import torch

from training.compact import backend, teacher
from training.compact.examples import Examples
from training.compact.export import export
from training.compact.train import SEED, train


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.compact", description=__doc__)
    parser.add_argument("speech", type=Path, help="the folder that holds train/ and noise/train/")
    parser.add_argument("work", type=Path, help="a folder for the checkpoint and the result")
    arguments = parser.parse_args()

    torch.set_num_threads(1)
    arguments.work.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(SEED)
    examples = Examples(arguments.speech, rng)
    descriptions = arguments.work / "teacher.pt"
    if not descriptions.exists():
        torch.save(teacher.describe(examples.voices), descriptions)
    network = train(examples, torch.load(descriptions), arguments.work / "checkpoint.pt")
    whitening = backend.whitening(backend.typical_embeddings(network, examples, rng))
    export(torch.nn.Sequential(network, whitening).eval(), arguments.work / "compact.onnx")


if __name__ == "__main__":
    main()
