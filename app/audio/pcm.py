"""Bare samples: 16-bit integers and the two telephone codes of ITU-T G.711."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from app.audio.resampling import CHUNK_SAMPLES, Chunk
from app.audio.selection import AudioLimits, Encoding
from app.features.frames import Floats

SAMPLE_BYTES = {"s16le": 2, "mulaw": 1, "alaw": 1}
FULL_SCALE = np.float32(1 << 15)


class PcmLayout(NamedTuple):
    """Where a file keeps its interleaved samples, in bytes."""

    encoding: Encoding
    sample_rate: int
    num_channels: int
    start: int
    size: int


def _mu_law_levels() -> Floats:
    codes = np.arange(256) ^ 0xFF
    magnitudes = ((8 * (codes & 15) + 132) << (codes >> 4 & 7)) - 132
    return np.asarray(np.where(codes & 128, -magnitudes, magnitudes) / FULL_SCALE, np.float32)


def _a_law_levels() -> Floats:
    codes = np.arange(256) ^ 0x55
    steps, segments = 16 * (codes & 15) + 8, codes >> 4 & 7
    magnitudes = np.where(segments, (steps + 256) << segments >> 1, steps)
    return np.asarray(np.where(codes & 128, magnitudes, -magnitudes) / FULL_SCALE, np.float32)


G711_LEVELS = {"mulaw": _mu_law_levels(), "alaw": _a_law_levels()}


def decode_pcm(data: bytes, encoding: Encoding) -> Floats:
    if encoding == "s16le":
        return np.frombuffer(data, "<i2").astype(np.float32) / FULL_SCALE
    return G711_LEVELS[encoding][np.frombuffer(data, np.uint8)]


def pcm_chunks(
    source: BinaryIO, layout: PcmLayout, limits: AudioLimits, *, until_seconds: float
) -> Iterator[Chunk]:
    limits.check_format(layout.sample_rate, layout.num_channels)
    stride = SAMPLE_BYTES[layout.encoding] * layout.num_channels
    length = layout.size // stride
    limits.check_seconds(min(length / layout.sample_rate, until_seconds))
    source.seek(layout.start)
    for done in range(0, length, CHUNK_SAMPLES):
        samples = decode_pcm(
            source.read(stride * min(CHUNK_SAMPLES, length - done)), layout.encoding
        )
        yield Chunk(samples.reshape(-1, layout.num_channels).T, layout.sample_rate)
