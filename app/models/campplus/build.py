"""From the checkpoint to the fastest graph that is faithful on this machine."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from app.features.frames import Floats
from app.models.campplus.architecture import INPUT_SHAPE, add_network
from app.models.campplus.checkpoint import Weights, read_checkpoint
from app.models.campplus.float32 import FloatOperators
from app.models.campplus.graph import INPUT, OUTPUT, Graph
from app.models.campplus.quantized import QuantizedOperators
from app.models.campplus.ranges import ActivationRange, measure_ranges
from app.models.campplus.representative import representative_batches
from app.models.network import open_session

MIN_MEAN_COSINE = 0.99

logger = logging.getLogger(__name__)


def build_campplus(checkpoint: bytes) -> bytes:
    weights = read_checkpoint(checkpoint)
    ranges = measure_ranges(weights, representative_batches(0))
    exact, checks = float_graph(weights), representative_batches(1)
    expected = _embeddings(exact, checks)
    for float_head in (False, True):
        graph = quantized_graph(weights, ranges, float_head=float_head)
        cosine = (_embeddings(graph, checks) * expected).sum(axis=1).mean()
        if cosine >= MIN_MEAN_COSINE:
            return graph
        logger.warning("An 8-bit graph is inexact on this CPU (cosine %.4f); going slower.", cosine)
    return exact


def float_graph(weights: Weights) -> bytes:
    ops = FloatOperators(Graph())
    return ops.graph.serialize(INPUT_SHAPE, {OUTPUT: add_network(weights, ops, ops)})


def quantized_graph(
    weights: Weights, ranges: Mapping[str, ActivationRange], *, float_head: bool
) -> bytes:
    graph = Graph()
    backbone = QuantizedOperators(graph, ranges)
    embedding = add_network(weights, FloatOperators(graph) if float_head else backbone, backbone)
    return graph.serialize(INPUT_SHAPE, {OUTPUT: embedding})


def _embeddings(graph: bytes, batches: Sequence[Floats]) -> Floats:
    session = open_session(graph)
    rows: Floats = np.concatenate([session.run([OUTPUT], {INPUT: batch})[0] for batch in batches])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows
