"""The network's steps in floating point. Every tensor is channel-last, with a batch of one."""

from dataclasses import dataclass, field, replace

import numpy as np

from app.engines.neural.campplus.graph import Graph
from app.engines.neural.campplus.layers import Convolution, Norm
from app.engines.neural.campplus.segments import Segments
from app.features.frames import Floats


@dataclass(frozen=True)
class Tensor:
    """A value in the graph. If it is quantized, it stands for (value - zero) * steps."""

    value: str
    steps: Floats = field(default_factory=lambda: np.ones(1, np.float32))
    zero: int = 0


class FloatSteps:
    """Exact, and the source of the ranges that the integer steps need."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.taps: dict[str, str] = {}
        """The values that an integer graph rounds, by the name of their layer."""

    def enter(self, name: str, value: str) -> Tensor:
        self.taps[name] = value
        return Tensor(value)

    def leave(self, x: Tensor) -> str:
        return x.value

    def reshape(self, x: Tensor, shape: list[int]) -> Tensor:
        return replace(x, value=self.graph.add("Reshape", x.value, shape))

    def convolve(self, x: Tensor, layer: Convolution, *, relu: bool) -> Tensor:
        add, rank = self.graph.add, layer.weight.ndim
        if layer.weight.shape[2:] == (1,):
            value = add("Add", add("MatMul", x.value, layer.matrix), layer.bias)
        else:  # ONNX Runtime cancels the transposes between neighbours.
            value = add("Transpose", x.value, perm=[0, rank - 1, *range(1, rank - 1)])
            value = add("Conv", value, layer.weight, layer.bias, **layer.geometry)
            value = add("Transpose", value, perm=[0, *range(2, rank), 1])
        return self.enter(layer.name, add("Relu", value) if relu else value)

    def residual(self, x: Tensor, layer: Convolution, shortcut: Tensor) -> Tensor:
        """ReLU(layer(x) + shortcut)."""
        total = self.graph.add("Add", self.convolve(x, layer, relu=False).value, shortcut.value)
        return self.enter(f"{layer.name}.sum", self.graph.add("Relu", total))

    def rectify(self, x: Tensor, norm: Norm) -> Tensor:
        """ReLU(norm(x))."""
        add = self.graph.add
        return self.enter(
            norm.name, add("Relu", add("Add", add("Mul", x.value, norm.gain), norm.shift))
        )

    def sum_segments(self, x: Tensor, segments: Segments) -> str:
        """Still in units of `x.steps`. Shapes: (1, frames, channels) -> (1, segments, channels)."""
        return self.graph.add("MatMul", segments.members, x.value)

    def append_gated(self, x: Tensor, new: Tensor, gates: str, segments: Segments) -> Tensor:
        """Add the channels of `new` to `x`, each frame times the gates of its segment."""
        add = self.graph.add
        gated = add("Mul", new.value, add("Gather", gates, segments.of_frame))
        return Tensor(add("Concat", x.value, gated, axis=2))
