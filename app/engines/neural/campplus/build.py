"""From the checkpoint to a graph."""

import hashlib

from app.engines.neural.campplus.checkpoint import Weights, read_checkpoint
from app.engines.neural.campplus.floating import FloatSteps
from app.engines.neural.campplus.graph import OUTPUT, Graph
from app.engines.neural.campplus.network import INPUT_SHAPE, add_network
from app.engines.neural.download import CAMPPLUS_SHA256, CAMPPLUS_URL
from app.errors import AppError, Problem


def build_campplus(checkpoint: bytes) -> bytes:
    if hashlib.sha256(checkpoint).hexdigest() != CAMPPLUS_SHA256:
        raise AppError(
            Problem.INVALID_MODEL,
            f"The file is not the CAM++ checkpoint: its SHA-256 differs. Get {CAMPPLUS_URL}, or "
            "add an ONNX model under another name.",
        )
    return float_graph(read_checkpoint(checkpoint))


def float_graph(weights: Weights) -> bytes:
    steps = FloatSteps(Graph())
    return steps.graph.serialize(INPUT_SHAPE, {OUTPUT: add_network(weights, steps, steps)})
