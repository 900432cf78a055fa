"""The network's steps on 8-bit integers, which layers pass straight to each other.

Each channel has its own step size, folded into the weights that write and read it. So the
convolutions all see a scale of one.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from app.features.frames import Floats
from app.models.campplus.graph import RUNTIME_DOMAIN, Graph
from app.models.campplus.layers import Convolution, Norm
from app.models.campplus.ranges import Range
from app.models.campplus.segments import Segments

ONE = np.float32(1)
MAX_WEIGHT = 127
GATED_REACH_IN_DEVIATIONS = 10


@dataclass(frozen=True)
class Rounded:
    """Bytes that stand for (value - zeros) * steps. The arrays have an entry for each channel."""

    value: str
    steps: Floats
    zeros: NDArray[np.uint8]
    means: Floats

    @classmethod
    def spanning(cls, span: Range, *, signed: bool) -> Rounded:
        """Still without a value. If it is not signed, clipping at zero is a ReLU for free."""
        zero = 128 if signed else 0
        zeros = np.full(len(span.reach), zero, np.uint8)
        return cls("", span.reach / np.float32(255 - zero), zeros, span.mean)

    @property
    def zero(self) -> np.uint8:
        """That of every channel, except in a dense block's growing tensor."""
        return np.uint8(int(self.zeros[0]))


class IntegerSteps:
    def __init__(self, graph: Graph, ranges: Mapping[str, Range]) -> None:
        self.graph = graph
        self._ranges = ranges

    def enter(self, name: str, value: str) -> Rounded:
        out = Rounded.spanning(self._ranges[name], signed=True)
        value = self.graph.add("Div", value, out.steps)
        return replace(out, value=self.graph.add("QuantizeLinear", value, ONE, out.zero))

    def leave(self, x: Rounded) -> str:
        return self.graph.add("Mul", self._as_float(x), x.steps)

    def reshape(self, x: Rounded, shape: list[int]) -> Rounded:
        channels = shape[-1]
        return Rounded(
            self.graph.add("Reshape", x.value, shape),
            np.resize(x.steps, channels),
            np.resize(x.zeros, channels),
            np.resize(x.means, channels),
        )

    def convolve(self, x: Rounded, layer: Convolution, *, relu: bool) -> Rounded:
        exact = layer.weight * x.steps.reshape(-1, *[1] * (layer.weight.ndim - 2))
        weight, scales = round_weights(exact)
        # Rounding the weights shifts each output's mean. The bias shifts it back.
        error = (exact - (weight.T * scales).T).reshape(*weight.shape[:2], -1).sum(axis=2)
        bias = layer.bias + (error * (x.means / x.steps)).sum(axis=1)
        out = Rounded.spanning(self._ranges[layer.name], signed=not relu)
        return self._convolve(x, weight, scales, bias, out, **layer.geometry)

    def residual(self, x: Rounded, layer: Convolution, shortcut: Rounded) -> Rounded:
        branch = self.convolve(x, layer, relu=False)
        out = Rounded.spanning(self._ranges[f"{layer.name}.sum"], signed=False)
        value = self.graph.add(
            "QLinearAdd",
            *(branch.value, branch.steps[0], branch.zero),
            *(shortcut.value, shortcut.steps[0], shortcut.zero),
            *(out.steps[0], out.zero),
            domain=RUNTIME_DOMAIN,
        )
        return replace(out, value=value)

    def rectify(self, x: Rounded, norm: Norm) -> Rounded:
        """In one pass, as a convolution of each channel by itself."""
        gain = norm.gain * x.steps
        weight = (np.sign(gain) * MAX_WEIGHT).astype(np.int8).reshape(-1, 1, 1)
        scales = np.abs(gain) / np.float32(MAX_WEIGHT)
        bias = norm.shift + gain * (np.float32(x.zero) - x.zeros)
        out = Rounded.spanning(self._ranges[norm.name], signed=False)
        return self._convolve(x, weight, scales, bias, out, group=len(weight))

    def sum_segments(self, x: Rounded, segments: Segments) -> tuple[str, Floats]:
        operands = (segments.member_bytes, x.value, ONE, ONE)
        return self.graph.add("MatMulIntegerToFloat", *operands, domain=RUNTIME_DOMAIN), x.steps

    def append_gated(
        self, x: Rounded, new: Rounded, gates: str, segments: Segments, reader: Norm
    ) -> Rounded:
        """Some gates are almost shut, and a byte would round them away: they stay floats."""
        add, channels = self.graph.add, slice(len(x.steps), len(x.steps) + len(new.steps))
        mean, deviation = reader.input_mean[channels], reader.input_deviation[channels]
        reach = np.abs(mean) + np.float32(GATED_REACH_IN_DEVIATIONS) * deviation
        out = Rounded.spanning(Range(reach, mean), signed=True)
        factors = add("Gather", add("Mul", gates, new.steps / out.steps), segments.of_frame)
        gated = add("QuantizeLinear", add("Mul", self._as_float(new), factors), ONE, out.zero)
        return Rounded(
            add("Concat", x.value, gated, axis=2),
            np.concatenate([x.steps, out.steps]),
            np.concatenate([x.zeros, out.zeros]),
            np.concatenate([x.means, out.means]),
        )

    def _as_float(self, x: Rounded) -> str:
        return self.graph.add("DequantizeLinear", x.value, ONE, x.zero)

    def _convolve(
        self,
        x: Rounded,
        weight: NDArray[np.int8],
        scales: Floats,
        bias: Floats,
        out: Rounded,
        **attributes: object,
    ) -> Rounded:
        value = self.graph.add(
            "QLinearConv",
            *(x.value, ONE, x.zero),
            *(weight, scales / out.steps, np.int8(0)),
            *(ONE, out.zero),
            np.round(bias / scales).astype(np.int32),
            domain=RUNTIME_DOMAIN,
            channels_last=1,
            **attributes,
        )
        return replace(out, value=value)


def round_weights(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Round (outputs, inputs, *kernel) to integers, and give each output's scale.

    Without VNNI, x86 adds the products of two neighbouring inputs in 16 bits, which can saturate.
    255 × 128 still fits, so no such pair of weights may sum to more than 128.
    """
    pairs = weight[:, ::2] + weight[:, 1::2]
    reach = np.abs(np.concatenate([weight, pairs], axis=1)).reshape(len(weight), -1).max(axis=1)
    scales = reach / np.float32(MAX_WEIGHT)
    return np.round(weight.T / scales).T.astype(np.int8), scales
