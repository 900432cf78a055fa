"""The network's steps in floating point."""

import numpy as np

from app.features.frames import Floats
from app.models.campplus.graph import Graph
from app.models.campplus.layers import Convolution, Norm
from app.models.campplus.segments import Segments


class FloatSteps:
    """Exact, and the source of the ranges that the integer steps need."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.taps: dict[str, str] = {}
        """The values that an integer graph rounds, by the name of their layer."""

    def enter(self, name: str, value: str) -> str:
        self.taps[name] = value
        return value

    def leave(self, x: str) -> str:
        return x

    def reshape(self, x: str, shape: list[int]) -> str:
        return self.graph.add("Reshape", x, shape)

    def convolve(self, x: str, layer: Convolution, *, relu: bool) -> str:
        add, rank = self.graph.add, layer.weight.ndim
        if layer.weight.shape[2:] == (1,):
            x = add("Add", add("MatMul", x, layer.matrix), layer.bias)
        else:  # ONNX Runtime cancels the transposes between neighbours.
            x = add("Transpose", x, perm=[0, rank - 1, *range(1, rank - 1)])
            x = add("Conv", x, layer.weight, layer.bias, **layer.geometry)
            x = add("Transpose", x, perm=[0, *range(2, rank), 1])
        return self.enter(layer.name, add("Relu", x) if relu else x)

    def residual(self, x: str, layer: Convolution, shortcut: str) -> str:
        total = self.graph.add("Add", self.convolve(x, layer, relu=False), shortcut)
        return self.enter(f"{layer.name}.sum", self.graph.add("Relu", total))

    def rectify(self, x: str, norm: Norm) -> str:
        add = self.graph.add
        return self.enter(norm.name, add("Relu", add("Add", add("Mul", x, norm.gain), norm.shift)))

    def sum_segments(self, x: str, segments: Segments) -> tuple[str, Floats]:
        return self.graph.add("MatMul", segments.members, x), np.ones(1, np.float32)

    def append_gated(self, x: str, new: str, gates: str, segments: Segments, reader: Norm) -> str:
        add = self.graph.add
        return add("Concat", x, add("Mul", new, add("Gather", gates, segments.of_frame)), axis=2)
