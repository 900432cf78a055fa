"""Bare samples: integers, floats, and the two telephone codes of ITU-T G.711."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

from app.audio.chunks import CHUNK_SAMPLES, Chunk
from app.audio.selection import AudioLimits, Ranges
from app.features.frames import Floats

# By FFmpeg's names. G.711 codes are bytes, and numpy has no integer of 24 bits.
SAMPLE_TYPES = {
    name: np.dtype(code)
    for name, code in {
        "mulaw": "u1", "alaw": "u1", "s16le": "<i2",
        "s16be": ">i2", "s24be": "3u1", "s32be": ">i4", "f32be": ">f4", "f64be": ">f8",
    }.items()
}  # fmt: skip
G711_LEVELS: dict[str, Floats] = {
    name: soundfile.read(
        BytesIO(bytes(range(256))),
        dtype="float32",
        samplerate=8_000,
        channels=1,
        format="RAW",
        subtype=subtype,
    )[0]
    for name, subtype in (("mulaw", "ULAW"), ("alaw", "ALAW"))
}


class PcmLayout(NamedTuple):
    """Where a file keeps its interleaved samples, in bytes."""

    encoding: str
    sample_rate: int
    num_channels: int
    start: int
    size: int


def to_float(values: NDArray[Any]) -> Floats:
    """Scale integers of any width so that full scale is 1."""
    with np.errstate(over="ignore", invalid="ignore"):  # such samples are refused later
        samples = values.astype(np.float32, copy=False)
    if values.dtype.kind == "u":
        samples -= 128
    if values.dtype.kind != "f":
        samples *= 2.0 ** (1 - 8 * values.itemsize)
    return samples


def decode_pcm(data: bytes, encoding: str) -> Floats:
    values = np.frombuffer(data, SAMPLE_TYPES[encoding])
    if encoding in G711_LEVELS:
        return G711_LEVELS[encoding][values]
    if encoding == "s24be":
        values = np.pad(values, ((0, 0), (0, 1))).view(">i4").ravel()
    return to_float(values)


def pcm_chunks(
    source: BinaryIO, layout: PcmLayout, ranges: Ranges, limits: AudioLimits
) -> Iterator[Chunk]:
    """Reads only what lies in the ranges."""
    encoding, rate, num_channels, offset, size = layout
    limits.check_format(rate, num_channels)
    width = SAMPLE_TYPES[encoding].itemsize
    stride = width * num_channels
    length = size // stride
    if length / rate > limits.reached_at(ranges):
        raise limits.too_long()
    for start, end in ranges:
        last = round(min(end * rate, length))
        for first in range(round(start * rate), last, CHUNK_SAMPLES):
            source.seek(offset + stride * first)
            samples = decode_pcm(source.read(stride * min(CHUNK_SAMPLES, last - first)), encoding)
            yield Chunk(samples.reshape(-1, num_channels).T, rate, first / rate, width > 2)
    yield Chunk(np.empty((num_channels, 0), np.float32), rate, length / rate)
