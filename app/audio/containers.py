"""Reading media files with FFmpeg, trusting nothing that they say about themselves."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from typing import BinaryIO, cast

import av
import numpy as np

from app.audio.resampling import CHUNK_SAMPLES, Chunk
from app.audio.selection import AudioLimits
from app.errors import AppError, Problem

OPTIONS = {
    # Playlists are left out, and may open nothing: they would read the server's own files.
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,eac3,flac,flv,matroska,mov,mp3,"
    "mpeg,mpegts,nistsphere,ogg,w64,wav,wv",
    "protocol_whitelist": "none",
    # No picture is decoded to learn about a file. Bare AAC has no durations until it is decoded.
    "codec_whitelist": "aac",
}
WAV_PACKET_BYTES = 1 << 16
KEPT_BYTES = 1 << 22
PACKET_OVERHEAD_BYTES = 512
MAX_PACKET_SECONDS = 20  # any more is a gap in the timestamps
CODEC_PADDING_SECONDS = 0.25
AMR_PAUSE_RATES = {"amr_nb": 8_000, "amr_wb": 16_000}
AMR_PACKETS_PER_SECOND = 50
SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
FORMATS_HINT = "Send a WAV, FLAC, MP3, M4A, Ogg, WebM or other common audio or video file"
BASE64 = re.compile(rb"base64,|^[\w+/=\r\n-]{100}|\"[\w+/\\]{100}")


def container_chunks(
    source: BinaryIO, limits: AudioLimits, *, ignore_length: bool, until_seconds: float
) -> Iterator[Chunk]:
    """Decode a file's audio track. `ignore_length` reads a WAV past its declared end."""
    source.seek(8)
    options = OPTIONS.copy()
    if source.read(4) == b"WAVE":
        options |= {"ignore_length": str(int(ignore_length)), "max_size": str(WAV_PACKET_BYTES)}
    frames = _frames(_measured_packets(source, options, limits, until_seconds))
    formats = groupby(frames, lambda frame: (frame.rate, frame.layout, frame.format.name))
    for (sample_rate, layout, _), run in formats:
        limits.check_format(sample_rate, layout.nb_channels)
        queue = av.AudioFifo()
        for frame in run:
            frame.pts = None
            queue.write(frame)
            while queue.samples >= CHUNK_SAMPLES and (batch := queue.read(CHUNK_SAMPLES)):
                yield _to_chunk(batch)
        if batch := queue.read():
            yield _to_chunk(batch)


def _measured_packets(
    source: BinaryIO, options: dict[str, str], limits: AudioLimits, until_seconds: float
) -> Iterator[av.Packet[av.AudioStream]]:
    """Add up the packets' durations first: refusing hours of audio then costs no decoding."""
    with _audio_track(source, options) as track:
        if track.cctx.rate:
            limits.check_format(track.cctx.rate, track.cctx.channels)
        tick = float(track.time_base or 0)
        enough = min(until_seconds, limits.max_seconds) + CODEC_PADDING_SECONDS
        kept, size, seconds = [], 0, 0.0
        for packet in _packets(track):
            seconds += min((packet.duration or 0) * tick, MAX_PACKET_SECONDS)
            size += packet.size + PACKET_OVERHEAD_BYTES
            if seconds > enough:
                limits.check_seconds(min(seconds, until_seconds))
                break
            if size < KEPT_BYTES:
                kept.append(packet)
        else:
            if size < KEPT_BYTES:
                yield from kept
                return
    with _audio_track(source, options) as track:
        yield from _packets(track)


@contextmanager
def _audio_track(source: BinaryIO, options: dict[str, str]) -> Iterator[av.AudioStream]:
    source.seek(0)
    try:
        container = av.open(_NamelessFile(source), "r", container_options=options)
    except av.FFmpegError:
        raise _unknown_format(source) from None
    with container:
        if not container.streams.audio:
            raise AppError(
                Problem.NO_AUDIO_TRACK, "The file has no audio track. Send a recording with sound."
            )
        tracks = [track for track in container.streams.audio if track.cctx]
        if not tracks:
            raise AppError(
                Problem.UNREADABLE_AUDIO,
                "The audio is in a codec that cannot be decoded. Convert it to WAV or FLAC.",
            )
        track = max(tracks, key=lambda track: av.stream.Disposition.default in track.disposition)
        track.cctx.thread_count = 1
        yield track


def _packets(track: av.AudioStream) -> Iterator[av.Packet[av.AudioStream]]:
    assert isinstance(track.container, av.container.InputContainer)
    with suppress(av.FFmpegError):  # what precedes a damaged end is kept
        yield from track.container.demux(track)


def _frames(packets: Iterable[av.Packet[av.AudioStream]]) -> Iterator[av.AudioFrame]:
    decoded = failed = False
    for packet in packets:
        try:
            frames = packet.decode()
        except av.FFmpegError:
            frames, failed = _amr_pause(packet), True
        decoded = decoded or bool(frames)
        yield from frames
    if failed and not decoded:
        raise AppError(
            Problem.UNREADABLE_AUDIO,
            f"The file is damaged: none of its audio can be decoded. {FORMATS_HINT}.",
        )


def _amr_pause(packet: av.Packet[av.AudioStream]) -> list[av.AudioFrame]:
    """AMR marks a pause with packets that FFmpeg refuses. Other bad packets stand for nothing."""
    rate = packet.stream and AMR_PAUSE_RATES.get(packet.stream.cctx.codec.canonical_name)
    if not rate:
        return []
    silence = np.zeros((1, rate // AMR_PACKETS_PER_SECOND), np.float32)
    frame = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
    frame.rate = rate
    return [frame]


def _to_chunk(frame: av.AudioFrame) -> Chunk:
    dtype = np.dtype(SAMPLE_TYPES[frame.format.packed.name])
    count = frame.samples * frame.layout.nb_channels // len(frame.planes)
    planes = [np.frombuffer(cast(memoryview, plane), dtype, count) for plane in frame.planes]
    with np.errstate(over="ignore", invalid="ignore"):  # such samples are refused later
        values = np.array(planes, np.float32)
    if dtype.kind == "u":
        values -= 128
    if dtype.kind != "f":
        values *= 2.0 ** (1 - frame.format.bits)
    return Chunk(
        values if frame.format.is_planar else values.reshape(frame.samples, -1).T, frame.rate
    )


def _unknown_format(source: BinaryIO) -> AppError:
    source.seek(0)
    head = source.read(512)
    if BASE64.search(head):
        cause = "This is base64 text, not audio. Decode it, and send the audio file's own bytes."
    elif all(line.isprintable() for line in head.decode(errors="surrogateescape")[:100].split()):
        cause = f"This is text, such as a note, a path or a playlist, not audio. {FORMATS_HINT}."
    else:
        cause = (
            f"The file is damaged, or is not audio in a known format. {FORMATS_HINT}. For "
            "headerless samples, give `encoding` (s16le, mulaw or alaw) and `sample_rate`."
        )
    return AppError(Problem.UNREADABLE_AUDIO, cause)


class _NamelessFile:
    """Hides the file's name, so that its contents alone decide the format."""

    def __init__(self, source: BinaryIO) -> None:
        self._source = source
        self.read = source.read
        self.tell = source.tell

    def seek(self, offset: int, whence: int) -> int:
        try:
            return self._source.seek(offset, whence)
        except OSError, OverflowError, ValueError:  # a damaged index points anywhere
            return -1
