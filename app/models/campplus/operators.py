"""The operators that the network is made of, whatever the arithmetic."""

from typing import Protocol

from app.features.frames import Floats
from app.models.campplus.graph import Graph
from app.models.campplus.layers import Convolution, Norm
from app.models.campplus.segments import Segments


class Operators[Tensor](Protocol):
    """Each one adds nodes to `graph`. Tensors are channel-last, with a batch of one."""

    graph: Graph

    def from_float(self, name: str, value: str) -> Tensor:
        """Take up a floating-point value of the graph."""

    def to_float(self, x: Tensor) -> str:
        """Back to floating point."""

    def reshape(self, x: Tensor, shape: list[int]) -> Tensor: ...

    def convolve(self, x: Tensor, layer: Convolution, *, relu: bool) -> Tensor: ...

    def residual(self, x: Tensor, layer: Convolution, shortcut: Tensor) -> Tensor:
        """ReLU(layer(x) + shortcut)."""

    def norm_relu(self, x: Tensor, norm: Norm) -> Tensor:
        """ReLU(norm(x))."""

    def sum_segments(self, x: Tensor, segments: Segments) -> tuple[str, Floats]:
        """Floating-point sums, (1, segments, channels), and the unit of each channel."""

    def append_gated(
        self, x: Tensor, new: Tensor, gates: str, segments: Segments, reader: Norm
    ) -> Tensor:
        """Add the channels of `new` to `x`, each frame times the gates of its segment.

        `reader` is the norm that reads the whole dense block, and so knows each channel's range.
        """
