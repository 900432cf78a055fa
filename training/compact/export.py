"""Write the model as a small, fast ONNX file."""

import copy
import io
import re
from pathlib import Path

import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval, fuse_linear_bn_eval

from app.features.filterbank import NUM_BANDS
from training.compact.network import Convolution, Dense

OPSET = 17
# Weights of 7 bits cannot saturate the integer products of a processor without VNNI.
WEIGHTS = {"per_channel": True, "reduce_range": True}
# With its single input channel, a stem's first convolution is faster in floats.
FIXED_RANGE_NODES = re.compile(r"/stem/(second|third|Relu_|Add)")


class Feed(quantization.CalibrationDataReader):
    def __init__(self, crops: Tensor) -> None:
        self._inputs = ({"x": crop[None].numpy()} for crop in crops)

    def get_next(self) -> dict | None:
        return next(self._inputs, None)


def export(model: nn.Module, crops: Tensor, path: Path) -> None:
    """The crops set the ranges of the 8-bit convolutions."""
    graph = as_onnx(model)
    names = [node.name for node in graph.graph.node]
    exact = [name for name in names if name.startswith("/supervector/")]
    quantization.quantize_dynamic(graph, path, ["MatMul"], nodes_to_exclude=exact, **WEIGHTS)
    quantization.quantize_static(
        path,
        path,
        Feed(crops),
        nodes_to_quantize=list(filter(FIXED_RANGE_NODES.search, names)),
        activation_type=quantization.QuantType.QUInt8,
        **WEIGHTS,
    )


def as_onnx(model: nn.Module) -> onnx.ModelProto:
    traced = io.BytesIO()
    torch.onnx.export(
        with_norms_folded(copy.deepcopy(model)),
        (torch.zeros(2, 300, NUM_BANDS),),
        traced,
        input_names=["x"],
        output_names=["embedding"],
        dynamic_axes={"x": {0: "batch", 1: "frames"}, "embedding": {0: "batch"}},
        opset_version=OPSET,
        dynamo=False,
    )
    return onnx.load_from_string(traced.getvalue())


def with_norms_folded(module: nn.Module) -> nn.Module:
    if isinstance(module, Dense):
        return fuse_linear_bn_eval(module.linear, module.norm)
    if isinstance(module, Convolution):
        return fuse_conv_bn_eval(module.linear, module.norm)
    for name, child in module.named_children():
        setattr(module, name, with_norms_folded(child))
    return module
