"""From the checkpoint to the fastest graph that is faithful on this machine."""

import hashlib
import logging
from collections.abc import Mapping, Sequence

import numpy as np

from app.errors import AppError, Problem
from app.features.frames import Floats
from app.models.campplus.checkpoint import Weights, read_checkpoint
from app.models.campplus.floating import FloatSteps
from app.models.campplus.graph import INPUT, OUTPUT, Graph
from app.models.campplus.integer import IntegerSteps
from app.models.campplus.network import INPUT_SHAPE, add_network
from app.models.campplus.probes import probe_batches
from app.models.campplus.ranges import Range, measure_ranges
from app.models.download import CAMPPLUS_SHA256, CAMPPLUS_URL
from app.models.runtime import open_session

MIN_MEAN_COSINE = 0.99

logger = logging.getLogger(__name__)


def build_campplus(checkpoint: bytes) -> bytes:
    if hashlib.sha256(checkpoint).hexdigest() != CAMPPLUS_SHA256:
        raise AppError(
            Problem.INVALID_MODEL,
            f"The file is not the CAM++ checkpoint: its SHA-256 differs. Get {CAMPPLUS_URL}, or "
            "add an ONNX model under another name.",
        )
    weights = read_checkpoint(checkpoint)
    ranges = measure_ranges(weights, probe_batches(0))
    exact, checks = float_graph(weights), probe_batches(1)
    expected = _embeddings(exact, checks)
    for float_head in (False, True):
        graph = integer_graph(weights, ranges, float_head=float_head)
        cosine = (_embeddings(graph, checks) * expected).sum(axis=1).mean()
        if cosine >= MIN_MEAN_COSINE:
            return graph
        logger.warning("An 8-bit graph is inexact on this CPU (cosine %.4f); going slower.", cosine)
    return exact


def float_graph(weights: Weights) -> bytes:
    steps = FloatSteps(Graph())
    return steps.graph.serialize(INPUT_SHAPE, {OUTPUT: add_network(weights, steps, steps)})


def integer_graph(weights: Weights, ranges: Mapping[str, Range], *, float_head: bool) -> bytes:
    graph = Graph()
    trunk = IntegerSteps(graph, ranges)
    embedding = add_network(weights, FloatSteps(graph) if float_head else trunk, trunk)
    return graph.serialize(INPUT_SHAPE, {OUTPUT: embedding})


def _embeddings(graph: bytes, batches: Sequence[Floats]) -> Floats:
    session = open_session(graph)
    rows: Floats = np.concatenate([session.run([OUTPUT], {INPUT: batch})[0] for batch in batches])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows
