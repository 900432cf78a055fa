"""What FFmpeg gets wrong about a WAV header, or finds out slowly."""

import re
import struct
from typing import BinaryIO, Literal, NamedTuple

from app.audio.pcm import PcmLayout

MAX_CHUNKS = 64
CHUNK_HEADER_BYTES = 8
CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")
# Code, channels, sample rate, bits per sample, and the halves of the real code if EXTENSIBLE.
FORMAT = "HHI6xH8xHH"
FORMAT_BYTES = 28
INTEGER, FLOAT, A_LAW, MU_LAW, EXTENSIBLE = 1, 3, 6, 7, 0xFFFE
# FFmpeg swaps the bytes of big-endian samples, and searches 16-bit ones for other formats,
# which takes longer than all the rest of the analysis.
ENCODINGS = {
    (b"RIFF", INTEGER, 16): "s16le",
    (b"RIFX", INTEGER, 16): "s16be",
    (b"RIFX", INTEGER, 24): "s24be",
    (b"RIFX", INTEGER, 32): "s32be",
    (b"RIFX", FLOAT, 32): "f32be",
    (b"RIFX", FLOAT, 64): "f64be",
    (b"RIFX", A_LAW, 8): "alaw",
    (b"RIFX", MU_LAW, 8): "mulaw",
}

type ByteOrder = Literal["little", "big"]


class WavHeader(NamedTuple):
    unfinished: bool = False
    """The recorder never wrote the true length, so the audio runs to the end of the file."""

    pcm: PcmLayout | None = None
    """Set for the samples that are not left to FFmpeg."""


def read_wav_header(source: BinaryIO, file_size: int) -> WavHeader | None:
    """None for other formats. Headers that make no sense are left to FFmpeg."""
    kind, form = _read_at(source, 0, 4), _read_at(source, 8, 4)
    if kind not in (b"RIFF", b"RIFX") or form != b"WAVE":
        return WavHeader() if (kind, form) == (b"RF64", b"WAVE") else None
    order: ByteOrder = "big" if kind == b"RIFX" else "little"
    start, code, num_channels, sample_rate, bits = 12, 0, 0, 0, 0
    for _ in range(MAX_CHUNKS):
        if start + CHUNK_HEADER_BYTES > file_size:
            break
        name, size = _read_at(source, start, 4), int.from_bytes(source.read(4), order)
        start += CHUNK_HEADER_BYTES
        if name == b"fmt ":
            fields = source.read(FORMAT_BYTES).ljust(FORMAT_BYTES, b"\0")
            layout = (">" if order == "big" else "<") + FORMAT
            code, num_channels, sample_rate, bits, *halves = struct.unpack(layout, fields)
            code = max(halves) if code == EXTENSIBLE else code
        elif name == b"data":
            unfinished = not _ends_at(source, start + size, file_size, order)
            encoding = ENCODINGS.get((kind, code, bits))
            if not encoding or not num_channels:
                return WavHeader(unfinished)
            size = file_size - start if unfinished else size
            return WavHeader(
                unfinished, PcmLayout(encoding, sample_rate, num_channels, start, size)
            )
        start += size + size % 2
    return WavHeader()


def _ends_at(source: BinaryIO, end: int, file_size: int, order: ByteOrder) -> bool:
    """Whether only padding, tags or cover art follow the declared audio, and no more audio."""
    if file_size in (end, end + 1):
        return True
    rest = _read_at(source, end, CHUNK_HEADER_BYTES + 1).removeprefix(b"\0")
    if rest.startswith((b"LIST", b"ID3", b"id3 ", b"TAG", b"APETAGEX")):
        return True
    return bool(CHUNK_NAME.match(rest)) and end + int.from_bytes(rest[4:8], order) < file_size


def _read_at(source: BinaryIO, position: int, size: int) -> bytes:
    source.seek(position)
    return source.read(size)
