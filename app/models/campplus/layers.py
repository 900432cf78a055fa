"""The checkpoint's layers, with each batch norm folded into the convolution before it."""

from dataclasses import dataclass

import numpy as np

from app.features.frames import Floats
from app.models.campplus.checkpoint import Weights

NORM_EPSILON = 1e-5


@dataclass(frozen=True)
class Norm:
    """A batch norm as what it is after training: gain * x + shift, for each channel."""

    name: str
    gain: Floats
    shift: Floats
    input_mean: Floats
    input_deviation: Floats


@dataclass(frozen=True)
class Convolution:
    """Over time, or over time and frequency. `weight` is (outputs, inputs, *kernel)."""

    name: str
    weight: Floats
    bias: Floats
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    padding: tuple[int, ...]

    @property
    def geometry(self) -> dict[str, tuple[int, ...]]:
        """As ONNX attributes."""
        return {"strides": self.strides, "dilations": self.dilations, "pads": self.padding * 2}

    @property
    def matrix(self) -> Floats:
        """The weight of a kernel of size one. Shape: (inputs, outputs)."""
        return self.weight[:, :, 0].T


def read_norm(weights: Weights, name: str) -> Norm:
    deviation = np.sqrt(weights[f"{name}.running_var"] + np.float32(NORM_EPSILON))
    mean = weights[f"{name}.running_mean"]
    gain = weights.get(f"{name}.weight", np.float32(1)) / deviation
    shift = weights.get(f"{name}.bias", np.float32(0)) - gain * mean
    return Norm(name, gain, shift, mean, deviation)


def read_convolution(
    weights: Weights, name: str, norm: str | None = None, *, stride: int = 1, dilation: int = 1
) -> Convolution:
    """A convolution that keeps its input's size, but for `stride` along the last axis."""
    weight = weights[f"{name}.weight"]
    bias = weights.get(f"{name}.bias", np.zeros(len(weight), np.float32))
    if weight.ndim == 4:
        weight = weight.swapaxes(2, 3)  # The checkpoint has frequency before time.
    if norm:
        folded = read_norm(weights, norm)
        weight, bias = (weight.T * folded.gain).T, bias * folded.gain + folded.shift
    kernel = weight.shape[2:]
    return Convolution(
        name,
        weight,
        bias,
        strides=(1,) * (len(kernel) - 1) + (stride,),
        dilations=(dilation,) * len(kernel),
        padding=tuple(dilation * (size // 2) for size in kernel),
    )
