"""The layout of CAM++, written once for float and quantized operators."""

from dataclasses import replace
from typing import Any

import numpy as np
from onnx import TensorProto

from app.features.filterbank import NUM_BANDS
from app.models.campplus.checkpoint import Weights
from app.models.campplus.graph import INPUT, Graph
from app.models.campplus.layers import Convolution, read_convolution, read_norm
from app.models.campplus.operators import Operators
from app.models.campplus.segments import Segments, add_segments

INPUT_SHAPE = (1, "frames", NUM_BANDS)
HEAD_CHANNELS = 32
BANDS_PER_GROUP = 4
TIME_DELAY = "xvector.tdnn.linear"
DENSE_BLOCKS = ((12, 1), (24, 2), (16, 2))  # layers, dilation


def add_network(weights: Weights, head: Operators[Any], backbone: Operators[Any]) -> str:
    """Add the network to the operators' graph, and return the name of the embedding."""
    x = _head(weights, head)
    segments = add_segments(backbone.graph, INPUT)
    if backbone is not head:
        x = backbone.from_float(TIME_DELAY, head.to_float(x))
    return _pool(
        weights, backbone.graph, backbone.to_float(_backbone(weights, backbone, x, segments))
    )


def _head[Tensor](weights: Weights, ops: Operators[Tensor]) -> Tensor:
    """Shapes: (1, frames, bands) -> (1, frames / 2, channels)."""
    x = ops.reshape(
        ops.from_float("head.input", INPUT), [1, -1, NUM_BANDS // BANDS_PER_GROUP, BANDS_PER_GROUP]
    )
    first = _over_groups(read_convolution(weights, "head.conv1", "head.bn1"))
    x = ops.reshape(ops.convolve(x, first, relu=True), [1, -1, NUM_BANDS, HEAD_CHANNELS])
    for stage in ("head.layer1", "head.layer2"):
        x = _residual_block(weights, ops, x, f"{stage}.0", stride=2)
        x = _residual_block(weights, ops, x, f"{stage}.1", stride=1)
    x = ops.convolve(x, read_convolution(weights, "head.conv2", "head.bn2", stride=2), relu=True)
    delay = read_convolution(weights, TIME_DELAY, "xvector.tdnn.nonlinear.batchnorm", stride=2)
    outputs, inputs, size = delay.weight.shape
    # The checkpoint flattens the head's output by channel, then band. Here bands come first.
    by_band = delay.weight.reshape(outputs, HEAD_CHANNELS, -1, size).swapaxes(1, 2)
    delay = replace(delay, weight=by_band.reshape(delay.weight.shape))
    return ops.convolve(ops.reshape(x, [1, -1, inputs]), delay, relu=True)


def _over_groups(layer: Convolution) -> Convolution:
    """Restate a 3 × 3 convolution of one channel with groups of neighbouring bands as channels.

    The result is the same, but the fast integer kernels need at least four channels.
    """
    group = BANDS_PER_GROUP
    weight = np.zeros((group, HEAD_CHANNELS, 3, 3 * group), np.float32)
    for band in range(group):
        weight[band, :, :, group + band - 1 : group + band + 2] = layer.weight[:, 0]
    weight = weight.reshape(-1, 3, 3, group).transpose(0, 3, 1, 2)
    return replace(layer, weight=weight, bias=np.tile(layer.bias, group))


def _residual_block[Tensor](
    weights: Weights, ops: Operators[Tensor], x: Tensor, name: str, *, stride: int
) -> Tensor:
    first = read_convolution(weights, f"{name}.conv1", f"{name}.bn1", stride=stride)
    hidden = ops.convolve(x, first, relu=True)
    if stride > 1:
        shortcut = read_convolution(
            weights, f"{name}.shortcut.0", f"{name}.shortcut.1", stride=stride
        )
        x = ops.convolve(x, shortcut, relu=False)
    return ops.residual(hidden, read_convolution(weights, f"{name}.conv2", f"{name}.bn2"), x)


def _backbone[Tensor](
    weights: Weights, ops: Operators[Tensor], x: Tensor, segments: Segments
) -> Tensor:
    for block, (num_layers, dilation) in enumerate(DENSE_BLOCKS, 1):
        transit = f"xvector.transit{block}"
        reader = read_norm(weights, f"{transit}.nonlinear.batchnorm")
        for layer in range(1, num_layers + 1):
            name = f"xvector.block{block}.tdnnd{layer}"
            new, gates = _dense_layer(weights, ops, x, name, dilation, segments)
            x = ops.append_gated(x, new, gates, segments, reader)
        last = block == len(DENSE_BLOCKS)
        norm = "xvector.out_nonlinear.batchnorm" if last else None
        narrow = read_convolution(weights, f"{transit}.linear", norm)
        x = ops.convolve(ops.norm_relu(x, reader), narrow, relu=last)
    return x


def _dense_layer[Tensor](
    weights: Weights,
    ops: Operators[Tensor],
    x: Tensor,
    name: str,
    dilation: int,
    segments: Segments,
) -> tuple[Tensor, str]:
    """New channels, and their context-aware mask: once a segment, instead of once a frame."""
    hidden = ops.norm_relu(x, read_norm(weights, f"{name}.nonlinear1.batchnorm"))
    bottleneck = read_convolution(weights, f"{name}.linear1", f"{name}.nonlinear2.batchnorm")
    hidden = ops.convolve(hidden, bottleneck, relu=True)
    local = read_convolution(weights, f"{name}.cam_layer.linear_local", dilation=dilation)

    add = ops.graph.add
    first, second = (read_convolution(weights, f"{name}.cam_layer.linear{i}") for i in (1, 2))
    sums, units = ops.sum_segments(hidden, segments)
    gates = add("MatMul", segments.contexts, add("Flatten", sums, axis=2))
    gates = add("Relu", add("Gemm", gates, units[:, None] * first.matrix, first.bias))
    gates = add("Sigmoid", add("Gemm", gates, second.matrix, second.bias))
    return ops.convolve(hidden, local, relu=False), gates


def _pool(weights: Weights, graph: Graph, frames: str) -> str:
    """Mean and unbiased deviation over time, then the last layer."""
    add = graph.add
    length = add("Shape", frames, start=1, end=2)
    count = add("Cast", length, to=TensorProto.FLOAT)
    ones = add("Expand", np.float32(1), length)  # A product sums faster than ReduceSum does.
    mean = add("Div", add("MatMul", ones, frames), count)
    centred = add("Sub", frames, mean)
    squares = add("MatMul", ones, add("Mul", centred, centred))
    deviation = add("Sqrt", add("Div", squares, add("Sub", count, np.float32(1))))
    last = read_convolution(weights, "xvector.dense.linear", "xvector.dense.nonlinear.batchnorm")
    return add("Gemm", add("Concat", mean, deviation, axis=1), last.matrix, last.bias)
