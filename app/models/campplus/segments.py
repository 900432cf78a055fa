"""The segments over which a dense layer's gate pools. All layers share them."""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto

from app.models.campplus.graph import Graph

SEGMENT_FRAMES = 200  # 100 of the dense layers' frames


@dataclass(frozen=True)
class Segments:
    """Names of values in the graph."""

    of_frame: str
    """Each frame's segment. Shape: (frames,)."""
    members: str
    """1 where a frame is in a segment. Shape: (segments, frames)."""
    member_bytes: str
    """The same, as 8-bit integers."""
    contexts: str
    """Turns segments' sums into own mean plus overall mean. Shape: (segments, segments)."""


def add_segments(graph: Graph, filterbank: str) -> Segments:
    """`filterbank` is (1, frames, bands). The dense layers see every second frame of it."""
    add, zero, one = graph.add, np.int64(0), np.int64(1)
    num_frames = add("Gather", add("Shape", filterbank), one)
    of_frame = add("Div", add("Range", zero, num_frames, np.int64(2)), np.int64(SEGMENT_FRAMES))
    indices = add("Range", zero, add("Add", add("Gather", of_frame, np.int64(-1)), one), one)
    column = add("Unsqueeze", indices, [1])
    members = add("Cast", add("Equal", column, of_frame), to=TensorProto.FLOAT)
    identity = add("Cast", add("Equal", column, indices), to=TensorProto.FLOAT)
    own_mean = add("Div", identity, add("ReduceSum", members, [1]))
    overall_mean = add("Reciprocal", add("ReduceSum", members))
    member_bytes = add("Cast", members, to=TensorProto.UINT8)
    return Segments(of_frame, members, member_bytes, add("Add", own_mean, overall_mean))
