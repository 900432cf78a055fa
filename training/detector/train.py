"""Train the speech detector: a few minutes on one core. Needs torch.

python -m training.detector.train SPEECH_FOLDER NOISE_FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from app.audio.vad import WEIGHTS_FILE
from training import corpus
from training.compact.muon import Muon
from training.detector.clips import UNSURE, Bank, build_bank, mixtures
from training.detector.network import Network

SEED = 0
UPDATES = 13_000
BATCH_STEPS = 3600
CROP_STEPS = (10, 20, 50, 50, 75, 75, 100, 150)  # from one short digit to three seconds
LEARNING_RATE = 0.012
WARM_UP_UPDATES = 100
WEIGHT_DECAY = 0.02
CLIP_MARGIN = 3
CLIP_LOSS_WEIGHT = 0.5
MIN_SPOKEN_STEPS = 6


def loss_of(logits: Tensor, labels: Tensor) -> Tensor:
    """Each frame should be right, and only a clip with speech should have a sure frame."""
    frames = functional.binary_cross_entropy_with_logits(
        logits, (labels == 1).float(), (labels != UNSURE).float()
    )
    spoken = (labels == 1).sum(1) >= MIN_SPOKEN_STEPS
    judged = spoken | (labels == 0).all(1)
    clips = functional.binary_cross_entropy_with_logits(
        logits.amax(1) - CLIP_MARGIN, spoken.float(), judged.float()
    )
    return frames + CLIP_LOSS_WEIGHT * clips


def train(bank: Bank, rng: Generator) -> Network:
    torch.manual_seed(SEED)
    network = Network()
    matrices = [layer.weight for layer in (network.stem, *network.mixes)]
    others = [weight for weight in network.parameters() if all(weight is not m for m in matrices)]
    optimizers = [
        Muon(matrices, lr=LEARNING_RATE, weight_decay=WEIGHT_DECAY),
        torch.optim.AdamW(others, weight_decay=0, fused=True),
    ]
    losses = []
    for update in range(1, UPDATES + 1):
        steps = rng.choice(CROP_STEPS)
        filterbank, labels = map(torch.from_numpy, mixtures(bank, BATCH_STEPS // steps, steps, rng))
        loss = loss_of(network(filterbank), labels)
        network.zero_grad()
        loss.backward()
        rate = LEARNING_RATE * min(update / WARM_UP_UPDATES, 1 - update / UPDATES)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = rate
            optimizer.step()
        losses.append(loss.item())
        if update % 1000 == 0:
            print(f"update {update}: loss {np.mean(losses[-1000:]):.4f}", flush=True)
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="laid out as CORPUS-SPEAKER/SESSION/FILE")
    parser.add_argument("noise", type=Path, help="sounds without speech")
    args = parser.parse_args()
    torch.set_num_threads(1)
    rng = np.random.default_rng(SEED)
    bank = build_bank(corpus.held_in(args.speech), corpus.read_folder(args.noise), rng)
    np.savez(WEIGHTS_FILE, **train(bank, rng).arrays())


if __name__ == "__main__":
    main()
