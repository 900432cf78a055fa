"""Teach the network to tell the training voices apart. An interrupted run carries on."""

import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from training.compact.examples import Examples
from training.compact.loss import Loss
from training.compact.muon import Muon
from training.compact.network import Network

STEPS = 10_000
BATCH_FRAMES = 15_360
LEARNING_RATE = 0.008
WEIGHT_DECAY = 0.15
MARGIN = 0.2
CHECKPOINT_EVERY = 250


def rate_at(progress: float) -> float:
    """A short warm-up, a plateau, then a straight line to zero."""
    return LEARNING_RATE * min(progress / 0.02, (1 - progress) / 0.8, 1)


def crop_lengths_at(progress: float) -> tuple[int, ...]:
    """In frames. Short crops teach faster; long ones, at the end, are what the service sends."""
    return (96, 120, 160) if progress < 0.7 else (96, 160, 240, 320)


def optimisers_for(network: Network, loss: Loss) -> list[torch.optim.Optimizer]:
    matrices = [weight for weight in network.parameters() if weight.ndim > 1]
    vectors = [weight for weight in network.parameters() if weight.ndim == 1]
    groups = [{"params": vectors, "weight_decay": 0}, {"params": loss.parameters()}]
    return [
        Muon(matrices, lr=LEARNING_RATE, weight_decay=WEIGHT_DECAY),
        torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True),
    ]


def train(examples: Examples, descriptions: Tensor, checkpoint: Path, seed: int) -> Network:
    torch.manual_seed(seed)
    network = Network().to(memory_format=torch.channels_last)
    loss_of = Loss(descriptions)
    optimisers = optimisers_for(network, loss_of)
    parts = [network, loss_of, *optimisers]
    done = restore(parts, checkpoint) if checkpoint.exists() else 0

    losses, started = [], time.process_time()
    for step in range(done + 1, STEPS + 1):
        progress = step / STEPS
        rng = np.random.default_rng([seed, step])
        frames = int(rng.choice(crop_lengths_at(progress)))
        batch, classes = examples.batch(BATCH_FRAMES // frames, frames, rng)
        with torch.autocast("cpu", torch.bfloat16):
            loss = loss_of(network(batch), classes, MARGIN * min(1, progress / 0.25))
        loss.backward()
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate_at(progress)
            optimiser.step()
            optimiser.zero_grad()
        losses.append(loss.item())
        if step % CHECKPOINT_EVERY == 0:
            save(parts, step, checkpoint)
            seconds = time.process_time() - started
            print(f"step {step}: loss {np.mean(losses):.3f}, {seconds:.0f} s of CPU", flush=True)
            losses.clear()
    return network.eval()


def save(parts: list[nn.Module | torch.optim.Optimizer], step: int, checkpoint: Path) -> None:
    unfinished = checkpoint.with_suffix(".part")
    torch.save({"step": step, "parts": [part.state_dict() for part in parts]}, unfinished)
    unfinished.replace(checkpoint)


def restore(parts: list[nn.Module | torch.optim.Optimizer], checkpoint: Path) -> int:
    """Load the parts in place, and return the number of steps already done."""
    saved = torch.load(checkpoint)
    for part, state in zip(parts, saved["parts"], strict=True):
        part.load_state_dict(state)
    return saved["step"]
