"""The two things about a WAV header that FFmpeg gets wrong or finds out slowly."""

import re
import struct
from typing import BinaryIO, NamedTuple

from app.audio.pcm import PcmLayout

MAX_CHUNKS = 64
INTEGER_PCM = 1
EXTENSIBLE = 0xFFFE
CHUNK_HEADER = struct.Struct("<4sI")
# Code, channels, sample rate, bits per sample, and the real code if the first is EXTENSIBLE.
FORMAT = struct.Struct("<HHI6xH8xH")
CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")


class WavHeader(NamedTuple):
    unfinished: bool = False
    """The recorder never wrote the true length, so the audio runs to the end of the file."""

    pcm: PcmLayout | None = None
    """Set for plain 16-bit samples. FFmpeg would search them for other formats, which takes
    longer than all the rest of the analysis."""


def read_wav_header(source: BinaryIO, file_size: int) -> WavHeader:
    """Other formats, and headers that make no sense, are left to FFmpeg."""
    riff = _read_at(source, 0, 12)
    if (riff[:4], riff[8:]) != (b"RIFF", b"WAVE"):
        return WavHeader()
    start, code, num_channels, sample_rate, bits = 12, 0, 0, 0, 0
    for _ in range(MAX_CHUNKS):
        if start + CHUNK_HEADER.size > file_size:
            break
        name, size = CHUNK_HEADER.unpack(_read_at(source, start, CHUNK_HEADER.size))
        start += CHUNK_HEADER.size
        if name == b"fmt " and start + FORMAT.size <= file_size:
            code, num_channels, sample_rate, bits, subcode = FORMAT.unpack(source.read(FORMAT.size))
            code = subcode if code == EXTENSIBLE else code
        elif name == b"data":
            unfinished = not _ends_at(source, start + size, file_size)
            if (code, bits) != (INTEGER_PCM, 16) or not num_channels:
                return WavHeader(unfinished)
            size = file_size - start if unfinished else size
            return WavHeader(unfinished, PcmLayout("s16le", sample_rate, num_channels, start, size))
        start += size + size % 2
    return WavHeader()


def _ends_at(source: BinaryIO, end: int, file_size: int) -> bool:
    """Whether only padding, tags or cover art follow the declared audio, and no more audio."""
    if file_size in (end, end + 1):
        return True
    rest = _read_at(source, end, CHUNK_HEADER.size + 1).removeprefix(b"\0")
    if rest.startswith((b"LIST", b"ID3", b"id3 ", b"TAG", b"APETAGEX")):
        return True
    return bool(CHUNK_NAME.match(rest)) and end + int.from_bytes(rest[4:8], "little") < file_size


def _read_at(source: BinaryIO, position: int, size: int) -> bytes:
    source.seek(position)
    return source.read(size)
