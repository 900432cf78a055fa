"""Reads a user's own ONNX file: whether it is safe to load, and which front end it wants."""

from collections.abc import Iterator, Mapping

import onnx
from google.protobuf.message import DecodeError, Message  # type: ignore[import-untyped]
from onnx import TensorProto, ValueInfoProto
from pydantic import ValidationError

from app.errors import AppError, Problem
from app.features.filterbank import NUM_BANDS
from app.models.frontend import PRESETS, FrontEnd

# What the metadata of a sherpa-onnx export must say, where it says anything.
AUDIO_METADATA = {"sample_rate": "16000", "window_size_ms": "25", "window_stride_ms": "10"}
NEMO_METADATA = {"window_type": "hann", "feature_normalize_type": "per_feature"}
USUAL_BANDS = {"bands": NUM_BANDS, "layout": "frames-bands"}
INTEGERS = {TensorProto.INT32, TensorProto.INT64}


def choose_front_end(content: bytes, options: Mapping[str, object]) -> FrontEnd:
    """`options` has a `preset`, or fields of one. They override what the file shows."""
    model = _parse(content)
    shape, length_type = _inputs(model)
    metadata = {item.key: item.value for item in model.metadata_props}
    bands, overrides = _bands(shape), dict(options)
    preset = overrides.pop("preset", None) or _likely_preset(shape, length_type, metadata)
    if not preset and not overrides and bands not in ({}, USUAL_BANDS):
        raise _invalid(
            f"The model takes {bands['bands']} bands as {bands['layout']}, and "
            "does not say how they are computed. Name its toolkit with --preset, or export it "
            "with its feature extraction inside, so that it takes a waveform."
        )
    base = PRESETS[str(preset or "3d-speaker")]
    for key, value in (AUDIO_METADATA | (NEMO_METADATA if base.kind == "nemo" else {})).items():
        if metadata.get(key, value) != value:
            raise _invalid(
                f"The model's {key} is {metadata[key]}, and only {value} is supported. Export it "
                "with its preprocessing inside, so that it takes a 16 kHz waveform."
            )
    fields = base.model_dump() | ({} if base.kind == "waveform" else bands) | overrides
    try:
        return base.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        rule = "It has no such option" if fault["type"] == "extra_forbidden" else fault["msg"]
        raise _invalid(f"The {base.kind} front end's {fault['loc'][0]} is wrong: {rule}.") from None


def _likely_preset(
    shape: tuple[int, ...], length_type: int | None, metadata: Mapping[str, str]
) -> str | None:
    if shape[1:] in {(0,), (1, 0)} or shape == (0,):
        return "waveform"
    if metadata.get("framework") in PRESETS:
        return metadata["framework"]
    if length_type in INTEGERS and _bands(shape).get("layout") != "frames-bands":
        return "nemo"
    if length_type == TensorProto.FLOAT:
        raise _invalid(
            "The model takes features and a relative length, as SpeechBrain's do. Export it with "
            "its feature extraction inside, so that it takes a waveform."
        )
    return None


def _bands(shape: tuple[int, ...]) -> dict[str, object]:
    """The number and the axis of the bands, if the shape shows them."""
    match shape:
        case (_, 0, bands) if bands:
            return {"bands": bands, "layout": "frames-bands"}
        case (_, bands, 0) if bands:
            return {"bands": bands, "layout": "bands-frames"}
    return {}


def _inputs(model: onnx.ModelProto) -> tuple[tuple[int, ...], int | None]:
    """The shape of the audio or features, and the element type of their length, if it is taken."""
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in weights]
    match [(value.type.tensor_type.elem_type, _shape(value)) for value in inputs]:
        case [(TensorProto.FLOAT, shape)] if len(shape) <= 3:
            length_type = None
        case [(TensorProto.FLOAT, shape), (length_type, [] | [_])] if len(shape) <= 3:
            pass
        case _:
            raise _invalid(
                "The model must take a float32 waveform (batch, samples) or features (batch, "
                "frames, bands), and after it at most their length (batch). It takes: "
                f"{', '.join(map(_describe, inputs)) or 'nothing'}."
            )
    if shape and all(shape[1:] or shape):
        raise _invalid(
            f"The model takes only the shape {shape}. Export it with a dynamic time axis, so that "
            "it takes audio of any length."
        )
    return shape, length_type


def _shape(value: ValueInfoProto) -> tuple[int, ...]:
    """A dynamic axis is 0."""
    return tuple(max(axis.dim_value, 0) for axis in value.type.tensor_type.shape.dim)


def _describe(value: ValueInfoProto) -> str:
    element = TensorProto.DataType.Name(value.type.tensor_type.elem_type).lower()
    return f"{value.name} ({element}, {len(_shape(value))} axes)"


def _parse(content: bytes) -> onnx.ModelProto:
    """Refuses external data, through which a model could read any file as its weights."""
    try:
        model: onnx.ModelProto = onnx.ModelProto.FromString(content)
    except DecodeError:
        model = onnx.ModelProto()
    if not model.graph.node:
        raise _invalid("The file is not an ONNX model. Export the network to ONNX first.")
    if any(tensor.data_location == TensorProto.EXTERNAL for tensor in _tensors(model)):
        raise _invalid(
            "The model keeps weights in other files (external data). Save it as a single file, "
            "with onnx.save(onnx.load(SOURCE), TARGET)."
        )
    return model


def _tensors(message: Message) -> Iterator[TensorProto]:
    """Every tensor at any depth: attributes, subgraphs and functions hold them too."""
    if isinstance(message, TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for child in [value] if isinstance(value, Message) else value:
                yield from _tensors(child)


def _invalid(detail: str) -> AppError:
    return AppError(Problem.INVALID_MODEL, detail)
