"""What values each layer takes, which decides how to round them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.features.frames import Floats
from app.models.campplus.architecture import INPUT_SHAPE, add_network
from app.models.campplus.checkpoint import Weights
from app.models.campplus.float32 import FloatOperators
from app.models.campplus.graph import INPUT, Graph
from app.models.network import open_session

HEADROOM = 1.2
FLOOR_IN_MEDIANS = 4


@dataclass(frozen=True)
class ActivationRange:
    """For each channel, the greatest magnitude to allow for, and the mean."""

    max_abs: Floats
    mean: Floats


def measure_ranges(weights: Weights, batches: Sequence[Floats]) -> dict[str, ActivationRange]:
    """Run the float network, and watch every value that the integer one rounds."""
    ops = FloatOperators(Graph())
    add_network(weights, ops, ops)
    add, outputs = ops.graph.add, {}
    for name, value in ops.activations.items():
        rows = add("Flatten", value, axis=-1)
        outputs[f"{name}.peak"] = add("ReduceMax", add("Abs", rows), axes=[0], keepdims=0)
        outputs[f"{name}.mean"] = add("ReduceMean", rows, axes=[0], keepdims=0)
    session = open_session(ops.graph.serialize(INPUT_SHAPE, outputs))
    runs = [session.run(list(outputs), {INPUT: batch}) for batch in batches]
    seen = dict(zip(outputs, map(np.stack, zip(*runs, strict=True)), strict=True))
    return {
        name: ActivationRange(
            _max_abs(name, seen[f"{name}.peak"].max(axis=0)), seen[f"{name}.mean"].mean(axis=0)
        )
        for name in ops.activations
    }


def _max_abs(name: str, peaks: Floats) -> Floats:
    """Most channels share one range: a few voices say little about any one of them, and uneven
    ranges make the next layer's weights uneven. Only rare loud channels get their own.
    """
    if name.startswith("head."):  # Its sums and reshapes need one range for all channels.
        return np.full_like(peaks, peaks.max())
    shared = min(HEADROOM * float(peaks.max()), FLOOR_IN_MEDIANS * float(np.median(peaks)))
    return (np.float32(HEADROOM) * peaks).clip(min=shared)
