"""Checks that an ONNX file is a speaker embedder, and safe to load."""

from collections.abc import Callable, Iterator

import numpy as np
import onnx
from google.protobuf.message import DecodeError, Message  # type: ignore[import-untyped]

from app.errors import AppError, Problem
from app.models.embedder import MAX_WINDOW_FRAMES, MIN_WINDOW_FRAMES, Embedder

MIN_SIZE = 2
MAX_SIZE = 4096


def require_self_contained(content: bytes) -> bytes:
    """Refuse external data, through which a model could read any file as its weights."""
    try:
        model = onnx.ModelProto.FromString(content)
    except DecodeError:
        model = onnx.ModelProto()
    if not model.graph.node:
        raise _invalid("The file is not an ONNX model. Export the network to ONNX first.")
    if any(tensor.data_location == onnx.TensorProto.EXTERNAL for tensor in _tensors(model)):
        raise _invalid(
            "The model keeps weights in other files (external data). Save it as a single file, "
            "with onnx.save(onnx.load(SOURCE), TARGET)."
        )
    return content


def check_embedder(open_embedder: Callable[[], Embedder]) -> Embedder:
    """Open a model, and run it on the shortest and the longest window that it will meet."""
    try:
        embedder = open_embedder()
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise _invalid(f"ONNX Runtime cannot load the model. Export it again. {error}") from error
    front_end = embedder.front_end
    random = np.random.default_rng(0)
    try:
        short, long = (
            embedder.embed(random.standard_normal((length, front_end.bands), np.float32))
            for length in (MIN_WINDOW_FRAMES, MAX_WINDOW_FRAMES)
        )
    except Exception as error:
        raise _invalid(
            f"The model must take one float input of any number of frames, with {front_end.bands} "
            f"bands laid out as batch-{front_end.layout}. Check the front-end options. {error}"
        ) from error
    if len(short) != len(long) or not MIN_SIZE <= len(short) <= MAX_SIZE:
        raise _invalid(
            f"The model gave {len(short)} values for a short input and {len(long)} for a long one. "
            f"Export its embedding: one vector of a fixed size from {MIN_SIZE} to {MAX_SIZE}."
        )
    if not np.isfinite(short + long).all() or np.array_equal(short, long):
        raise _invalid(
            "The model's output is not finite, or does not depend on its input. Check the export "
            "and the front-end options."
        )
    return embedder


def _tensors(message: Message) -> Iterator[onnx.TensorProto]:
    """Every tensor at any depth: attributes, subgraphs and functions hold them too."""
    if isinstance(message, onnx.TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for child in [value] if isinstance(value, Message) else value:
                yield from _tensors(child)


def _invalid(detail: str) -> AppError:
    return AppError(Problem.INVALID_MODEL, detail)
