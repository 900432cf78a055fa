"""Write the network as a small, fast ONNX file."""

import copy
import io
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval, fuse_linear_bn_eval

from app.features.filterbank import NUM_BANDS
from training.compact.network import Convolution, Dense

OPSET = 17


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
    # Weights of 7 bits cannot saturate the integer products of a processor without VNNI.
    quantize_dynamic(model, path, ["MatMul"], per_channel=True, reduce_range=True)


def with_norms_folded(module: nn.Module) -> nn.Module:
    if isinstance(module, Dense):
        return fuse_linear_bn_eval(module.linear, module.norm)
    if isinstance(module, Convolution):
        return fuse_conv_bn_eval(module.linear, module.norm)
    for name, child in module.named_children():
        setattr(module, name, with_norms_folded(child))
    return module
