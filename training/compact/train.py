"""Teach the network to tell the training voices apart. An interrupted run carries on.

Each worker process draws its own batch, and they all take the step that their gradients add up to.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import Tensor, distributed, multiprocessing, nn

from training.compact.examples import Examples
from training.compact.loss import Loss
from training.compact.muon import Muon
from training.compact.network import Network

SEED = 0
WORKERS = 2
STEPS = 14_000
BATCH_FRAMES = 15_360  # for each worker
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


def train(examples: Examples, descriptions: Tensor, checkpoint: Path) -> Network:
    with TemporaryDirectory() as folder:
        arguments = Path(folder, "workers"), examples, descriptions, checkpoint
        # Forked workers share the speech in memory.
        multiprocessing.start_processes(work, arguments, WORKERS, start_method="fork")
    network = Network()
    restore([network], checkpoint)
    return network.eval()


def work(
    rank: int, meeting: Path, examples: Examples, descriptions: Tensor, checkpoint: Path
) -> None:
    distributed.init_process_group("gloo", meeting.as_uri(), world_size=WORKERS, rank=rank)
    torch.manual_seed(SEED)
    network = Network().to(memory_format=torch.channels_last)
    loss_of = Loss(descriptions)
    optimisers = optimisers_for(network, loss_of)
    parts = [network, loss_of, *optimisers]
    done = restore(parts, checkpoint) if checkpoint.exists() else 0

    losses, started = [], time.monotonic()
    for step in range(done + 1, STEPS + 1):
        progress = step / STEPS
        frames = int(np.random.default_rng([SEED, step]).choice(crop_lengths_at(progress)))
        rng = np.random.default_rng([SEED, step, 1 + rank])
        batch, classes = examples.batch(BATCH_FRAMES // frames, frames, rng)
        with torch.autocast("cpu", torch.bfloat16):
            loss = loss_of(network(batch), classes, MARGIN * min(1, progress / 0.25))
        loss.backward()
        add_up_gradients([*network.parameters(), *loss_of.parameters()])
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate_at(progress)
            optimiser.step()
            optimiser.zero_grad()
        losses.append(loss.item())
        if rank == 0 and (step % CHECKPOINT_EVERY == 0 or step == STEPS):
            save(parts, step, checkpoint)
            seconds = time.monotonic() - started
            print(f"step {step}: loss {np.mean(losses):.3f}, {seconds:.0f} s", flush=True)
            losses.clear()
    distributed.destroy_process_group()


def add_up_gradients(weights: list[Tensor]) -> None:
    total = torch.cat([weight.grad.flatten() for weight in weights])
    distributed.all_reduce(total)
    for weight, part in zip(weights, total.split([w.numel() for w in weights]), strict=True):
        weight.grad.copy_(part.view(weight.shape))


def save(parts: list[nn.Module | torch.optim.Optimizer], step: int, checkpoint: Path) -> None:
    unfinished = checkpoint.with_suffix(".part")
    torch.save({"step": step, "parts": [part.state_dict() for part in parts]}, unfinished)
    unfinished.replace(checkpoint)


def restore(parts: list[nn.Module | torch.optim.Optimizer], checkpoint: Path) -> int:
    """Load the first parts, or all, in place, and return the number of steps already done."""
    saved = torch.load(checkpoint)
    for part, state in zip(parts, saved["parts"], strict=False):
        part.load_state_dict(state)
    return saved["step"]
