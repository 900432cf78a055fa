"""Write the network as a small, fast ONNX file."""

import copy
import io
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval, fuse_linear_bn_eval

from app.features.filterbank import NUM_BANDS
from training.compact.network import Convolution, Dense

OPSET = 17
LEAST_WEIGHTS_TO_SHRINK = 4096


def export(network: nn.Module, path: Path) -> None:
    traced = io.BytesIO()
    torch.onnx.export(
        with_norms_folded(copy.deepcopy(network)),
        (torch.zeros(2, 300, NUM_BANDS),),
        traced,
        input_names=["x"],
        output_names=["embedding"],
        dynamic_axes={"x": {0: "batch", 1: "frames"}, "embedding": {0: "batch"}},
        opset_version=OPSET,
        dynamo=False,
    )
    model = onnx.load_from_string(traced.getvalue())
    store_as_float16(model.graph)
    onnx.checker.check_model(model)
    onnx.save(model, path)


def with_norms_folded(module: nn.Module) -> nn.Module:
    if isinstance(module, Dense):
        return fuse_linear_bn_eval(module.linear, module.norm)
    if isinstance(module, Convolution):
        return fuse_conv_bn_eval(module.linear, module.norm)
    for name, child in module.named_children():
        setattr(module, name, with_norms_folded(child))
    return module


def store_as_float16(graph: onnx.GraphProto) -> None:
    """Halve the file. ONNX Runtime casts the weights back once, when it loads them."""
    for weights in graph.initializer:
        values, name = numpy_helper.to_array(weights), weights.name
        if values.dtype == np.float32 and values.size >= LEAST_WEIGHTS_TO_SHRINK:
            weights.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            graph.node.insert(
                0, helper.make_node("Cast", [weights.name], [name], to=TensorProto.FLOAT)
            )
