"""The network's operators on 8-bit integers, which layers pass straight to each other.

Each channel has its own scale, folded into the weights that write and read it. So the
convolutions all see a scale of one.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from app.features.frames import Floats
from app.models.campplus.graph import RUNTIME_DOMAIN, Graph
from app.models.campplus.layers import Convolution, Norm
from app.models.campplus.ranges import ActivationRange
from app.models.campplus.segments import Segments

ONE = np.float32(1)
MAX_WEIGHT = 127
GATED_MAX_IN_DEVIATIONS = 10


@dataclass(frozen=True)
class Quantized:
    """Bytes that stand for (value - zero point) * scale. Each array has an entry a channel."""

    value: str
    scales: Floats
    zero_points: NDArray[np.uint8]
    means: Floats

    @classmethod
    def for_range(cls, span: ActivationRange, *, signed: bool) -> Quantized:
        """Still without a value. If it is not signed, clipping at zero is a ReLU for free."""
        zero = 128 if signed else 0
        zeros = np.full(len(span.max_abs), zero, np.uint8)
        return cls("", span.max_abs / np.float32(255 - zero), zeros, span.mean)

    @property
    def zero_point(self) -> np.uint8:
        """That of every channel, except in a dense block's growing tensor."""
        return np.uint8(int(self.zero_points[0]))


class QuantizedOperators:
    def __init__(self, graph: Graph, ranges: Mapping[str, ActivationRange]) -> None:
        self.graph = graph
        self._ranges = ranges

    def from_float(self, name: str, value: str) -> Quantized:
        out = Quantized.for_range(self._ranges[name], signed=True)
        value = self.graph.add("Div", value, out.scales)
        return replace(out, value=self.graph.add("QuantizeLinear", value, ONE, out.zero_point))

    def to_float(self, x: Quantized) -> str:
        return self.graph.add("Mul", self._dequantize(x), x.scales)

    def reshape(self, x: Quantized, shape: list[int]) -> Quantized:
        channels = shape[-1]
        return Quantized(
            self.graph.add("Reshape", x.value, shape),
            np.resize(x.scales, channels),
            np.resize(x.zero_points, channels),
            np.resize(x.means, channels),
        )

    def convolve(self, x: Quantized, layer: Convolution, *, relu: bool) -> Quantized:
        exact = layer.weight * x.scales.reshape(-1, *[1] * (layer.weight.ndim - 2))
        weight, weight_scales = quantize_weights(exact)
        # Rounding the weights shifts each output's mean. The bias shifts it back.
        error = (exact - (weight.T * weight_scales).T).reshape(*weight.shape[:2], -1).sum(axis=2)
        bias = layer.bias + (error * (x.means / x.scales)).sum(axis=1)
        out = Quantized.for_range(self._ranges[layer.name], signed=not relu)
        return self._convolve(x, weight, weight_scales, bias, out, **layer.geometry)

    def residual(self, x: Quantized, layer: Convolution, shortcut: Quantized) -> Quantized:
        branch = self.convolve(x, layer, relu=False)
        out = Quantized.for_range(self._ranges[f"{layer.name}.sum"], signed=False)
        value = self.graph.add(
            "QLinearAdd",
            *(branch.value, branch.scales[0], branch.zero_point),
            *(shortcut.value, shortcut.scales[0], shortcut.zero_point),
            *(out.scales[0], out.zero_point),
            domain=RUNTIME_DOMAIN,
        )
        return replace(out, value=value)

    def norm_relu(self, x: Quantized, norm: Norm) -> Quantized:
        """In one pass, as a convolution of each channel by itself."""
        gain = norm.gain * x.scales
        weight = (np.sign(gain) * MAX_WEIGHT).astype(np.int8).reshape(-1, 1, 1)
        weight_scales = np.abs(gain) / np.float32(MAX_WEIGHT)
        bias = norm.shift + gain * (np.float32(x.zero_point) - x.zero_points)
        out = Quantized.for_range(self._ranges[norm.name], signed=False)
        return self._convolve(x, weight, weight_scales, bias, out, group=len(weight))

    def sum_segments(self, x: Quantized, segments: Segments) -> tuple[str, Floats]:
        operands = (segments.member_bytes, x.value, ONE, ONE)
        return self.graph.add("MatMulIntegerToFloat", *operands, domain=RUNTIME_DOMAIN), x.scales

    def append_gated(
        self, x: Quantized, new: Quantized, gates: str, segments: Segments, reader: Norm
    ) -> Quantized:
        """Some gates are almost shut, and a byte would round them away: they stay floats."""
        add, channels = self.graph.add, slice(len(x.scales), len(x.scales) + len(new.scales))
        mean, deviation = reader.input_mean[channels], reader.input_deviation[channels]
        max_abs = np.abs(mean) + np.float32(GATED_MAX_IN_DEVIATIONS) * deviation
        out = Quantized.for_range(ActivationRange(max_abs, mean), signed=True)
        factors = add("Gather", add("Mul", gates, new.scales / out.scales), segments.of_frame)
        gated = add(
            "QuantizeLinear", add("Mul", self._dequantize(new), factors), ONE, out.zero_point
        )
        return Quantized(
            add("Concat", x.value, gated, axis=2),
            np.concatenate([x.scales, out.scales]),
            np.concatenate([x.zero_points, out.zero_points]),
            np.concatenate([x.means, out.means]),
        )

    def _dequantize(self, x: Quantized) -> str:
        return self.graph.add("DequantizeLinear", x.value, ONE, x.zero_point)

    def _convolve(
        self,
        x: Quantized,
        weight: NDArray[np.int8],
        weight_scales: Floats,
        bias: Floats,
        out: Quantized,
        **attributes: object,
    ) -> Quantized:
        value = self.graph.add(
            "QLinearConv",
            *(x.value, ONE, x.zero_point),
            *(weight, weight_scales / out.scales, np.int8(0)),
            *(ONE, out.zero_point),
            np.round(bias / weight_scales).astype(np.int32),
            domain=RUNTIME_DOMAIN,
            channels_last=1,
            **attributes,
        )
        return replace(out, value=value)


def quantize_weights(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Round (outputs, inputs, *kernel) to integers, and give each output's scale.

    Without VNNI, x86 adds the products of two neighbouring inputs in 16 bits, which can saturate.
    255 × 128 still fits, so no such pair of weights may sum to more than 128.
    """
    pairs = weight[:, ::2] + weight[:, 1::2]
    max_abs = np.abs(np.concatenate([weight, pairs], axis=1)).reshape(len(weight), -1).max(axis=1)
    weight_scales = max_abs / np.float32(MAX_WEIGHT)
    return np.round(weight.T / weight_scales).T.astype(np.int8), weight_scales
