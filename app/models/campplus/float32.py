"""The network's operators in floating point."""

import numpy as np

from app.features.frames import Floats
from app.models.campplus.graph import Graph
from app.models.campplus.layers import Convolution, Norm
from app.models.campplus.segments import Segments


class FloatOperators:
    """Exact, and the source of the ranges that quantization needs."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.activations: dict[str, str] = {}
        """The values that a quantized graph rounds, by the name of their layer."""

    def from_float(self, name: str, value: str) -> str:
        self.activations[name] = value
        return value

    def to_float(self, x: str) -> str:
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
        return self.from_float(layer.name, add("Relu", x) if relu else x)

    def residual(self, x: str, layer: Convolution, shortcut: str) -> str:
        total = self.graph.add("Add", self.convolve(x, layer, relu=False), shortcut)
        return self.from_float(f"{layer.name}.sum", self.graph.add("Relu", total))

    def norm_relu(self, x: str, norm: Norm) -> str:
        add = self.graph.add
        return self.from_float(
            norm.name, add("Relu", add("Add", add("Mul", x, norm.gain), norm.shift))
        )

    def sum_segments(self, x: str, segments: Segments) -> tuple[str, Floats]:
        return self.graph.add("MatMul", segments.members, x), np.ones(1, np.float32)

    def append_gated(self, x: str, new: str, gates: str, segments: Segments, reader: Norm) -> str:
        add = self.graph.add
        return add("Concat", x, add("Mul", new, add("Gather", gates, segments.of_frame)), axis=2)
