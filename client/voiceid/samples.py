"""Arrays of samples as WAV files and as a stream's bytes, without numpy."""

import struct
from array import array
from collections.abc import Buffer, Collection, Sequence
from itertools import chain
from typing import Any, NamedTuple, Protocol


class ArrayLike(Protocol):
    def __array__(self) -> Any: ...


type Samples = ArrayLike | Buffer | Sequence[float] | Sequence[Sequence[float]]

# From a buffer's format to one that WAV has. Python's own ints become int64 in numpy, and WAV has
# no such format, so those are taken to be 16-bit values.
TYPECODES = {"e": "f", "f": "f", "d": "f", "B": "B", "h": "h", "i": "i", "q": "h"}
WAV_INTEGER, WAV_FLOAT = 1, 3


class Interleaved(NamedTuple):
    values: array[Any]
    channels: int


def as_wav(samples: Samples, rate: int) -> bytes:
    if rate <= 0 or rate != int(rate):
        raise ValueError(f"The sample rate must be a whole number of Hz, not {rate}.")
    values, channels = _interleave(samples)
    kind = WAV_FLOAT if values.typecode == "f" else WAV_INTEGER
    size, frame = len(values) * values.itemsize, channels * values.itemsize
    layout = kind, channels, int(rate), int(rate) * frame, frame, 8 * values.itemsize
    header = b"RIFF", 36 + size, b"WAVE", b"fmt ", 16, *layout, b"data", size
    return struct.pack("<4sI4s4sIHHIIHH4sI", *header) + values


def as_s16le(samples: Samples) -> bytes:
    """Channels are mixed."""
    values, channels = _interleave(samples)
    zero, gain = {"f": (0, 2**15), "B": (128, 2**8), "h": (0, 1), "i": (0, 2**-16)}[values.typecode]
    frames = zip(*(values[channel::channels] for channel in range(channels)), strict=True)
    mixed = ((sum(frame) / channels - zero) * gain for frame in frames)
    return array("h", (round(min(max(value, -(2**15)), 2**15 - 1)) for value in mixed)).tobytes()


def _interleave(samples: Samples) -> Interleaved:
    """Libraries differ on which of two axes is time, so the longer one is taken for it."""
    if hasattr(samples, "__array__"):  # as a tensor or a series has
        samples = samples.__array__()
    try:
        return _from_buffer(samples) if isinstance(samples, Buffer) else _from_lists(samples)
    except OverflowError:
        raise ValueError(
            "Samples that are plain or 64-bit integers must be from -32768 to 32767. "
            "Give floats from -1 to 1, or an array of int32."
        ) from None


def _from_buffer(samples: Buffer) -> Interleaved:
    view = memoryview(samples)
    code = view.format.lstrip("<>=@").replace("l", "q" if view.itemsize == 8 else "i")
    if code not in TYPECODES or view.ndim not in {1, 2}:
        raise TypeError(
            "Samples must be float, int16, int32, int64 or uint8, in one or two dimensions, "
            f"not {getattr(samples, 'dtype', view.format)} in {view.ndim}."
        )
    shape = view.shape or ()
    channels = max(1, min(shape)) if view.ndim == 2 else 1
    data = view.tobytes("F" if shape[0] < shape[-1] else "C")
    if view.format == TYPECODES[code]:
        return Interleaved(array(view.format, data), channels)
    numbers = chain.from_iterable(struct.iter_unpack(view.format, data))
    return Interleaved(array(TYPECODES[code], numbers), channels)


def _from_lists(samples: Any) -> Interleaved:
    channels = 1
    if samples and isinstance(samples[0], Collection):
        frames = list(zip(*samples, strict=True)) if len(samples) < len(samples[0]) else samples
        samples, channels = list(chain.from_iterable(frames)), len(frames[0])
    whole = all(hasattr(value, "__index__") for value in samples)
    return Interleaved(array("h" if whole else "f", samples), channels)
