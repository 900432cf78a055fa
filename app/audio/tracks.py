"""Decodes one track of a media file, trusting nothing that the file says about itself."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby, islice
from typing import cast

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard, Disposition, Stream

from app.audio.chunks import CHUNK_SAMPLES, Chunk
from app.audio.pcm import to_float
from app.audio.selection import AudioLimits, Ranges, merge_ranges
from app.errors import AppError, Problem
from app.features.frames import SAMPLE_RATE, Floats

type Packet = av.Packet[av.AudioStream]

# Other formats store no times. FFmpeg makes them up, wrongly if the sample rate changes.
TIMED_FORMATS = frozenset({"asf", "avi", "flv", "matroska", "mov", "mpeg", "mpegts", "ogg"})
JITTER_SECONDS = 0.1
CODEC_PADDING_SECONDS = 0.25
PRE_ROLL_SECONDS = 1  # a decoder needs what comes just before a range
MAX_STEP_BACK_SECONDS = 1
MAX_BROADCAST_GAP_SECONDS = 10  # as in FFmpeg: any more is a new clock, and no pause
MAX_TICKS = 1 << 62

KEPT_BYTES = 1 << 22
PACKET_OVERHEAD_BYTES = 512
MAX_SKIPPED_PACKETS = 1_000_000  # 5.5 hours of 20 ms each
MAX_UNUSED_SECONDS = 3_600  # decoded around the ranges

AMR_PAUSE_RATES = {"amr_nb": 8_000, "amr_wb": 16_000}
AMR_PACKETS_PER_SECOND = 50
SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
FORMATS_HINT = "Send a WAV, FLAC, MP3, M4A, Ogg, WebM or other common audio or video file"


class TrackReader:
    """Decodes what lies in or next to the ranges. `containers` opens the file anew each time."""

    def __init__(
        self, containers: Iterator[InputContainer], index: int, ranges: Ranges, limits: AudioLimits
    ) -> None:
        self._containers = containers
        self._index = index
        self._ranges = ranges
        self._limits = limits
        self._skipped_until = 0.0

    def chunks(self) -> Iterator[Chunk]:
        track, packets = self._measured_packets()
        codec, end, decoded = track.cctx.codec, 0.0, 0.0
        runs = groupby(self._placed(track, _frames(packets)), _continuity)
        for (start, sample_rate, layout, _), run in runs:
            self._limits.check_format(sample_rate, layout.nb_channels)
            end = max(start, end)
            for batch in _batches(frame for _, frame in run):
                high_resolution = codec.lossless and batch.format.bits > 16
                chunk = Chunk(_channels(batch), sample_rate, end, high_resolution)
                end, decoded = chunk.end, decoded + chunk.end - chunk.start
                self._limits.check_seconds(decoded - MAX_UNUSED_SECONDS)
                yield chunk
        if self._skipped_until > end:
            nothing = np.empty((track.cctx.channels or 1, 0), np.float32)
            yield Chunk(nothing, SAMPLE_RATE, self._skipped_until)

    def _measured_packets(self) -> tuple[av.AudioStream, Iterable[Packet]]:
        """Go through the packets first: refusing hours of audio then costs no decoding."""
        track = self._open()
        kept, size = [], 0
        for packet in self._wanted_packets(track):
            size += packet.size + PACKET_OVERHEAD_BYTES
            if size < KEPT_BYTES:
                kept.append(packet)
        if size < KEPT_BYTES:
            return track, kept
        track = self._open()
        return track, self._wanted_packets(track)

    def _open(self) -> av.AudioStream:
        track = cast(av.AudioStream, next(self._containers).streams[self._index])
        if track.cctx.rate:
            self._limits.check_format(track.cctx.rate, track.cctx.channels)
        track.cctx.thread_count = 1
        return track

    def _wanted_packets(self, track: av.AudioStream) -> Iterator[Packet]:
        # Whole seconds keep each skip longer than jitter. The first one tells the track's delay.
        around = [(start // 1 - PRE_ROLL_SECONDS, np.ceil(end) + 1) for start, end in self._ranges]
        windows = deque(merge_ranges([(-math.inf, 1), *around]))
        skipped, too_late = 0, self._limits.reached_at(self._ranges) + CODEC_PADDING_SECONDS
        for start, end, packet in _timed_packets(track):
            if start > too_late:
                raise self._limits.too_long()
            while windows and start >= windows[0][1]:
                windows.popleft()
            if not packet.size or (windows and end > windows[0][0]):
                yield packet
                continue
            self._skipped_until, skipped = end, skipped + 1
            if not windows:
                return
            if skipped > MAX_SKIPPED_PACKETS and start > self._limits.max_seconds:
                raise AppError(
                    Problem.AUDIO_TOO_LONG,
                    f"`ranges` reach too far into this file: give seconds up to {start:.0f}, "
                    "or cut out the part and send that.",
                )

    def _placed(
        self, track: av.AudioStream, frames: Iterable[av.AudioFrame]
    ) -> Iterator[tuple[float, av.AudioFrame]]:
        """Each frame, with the time at which its run of gapless audio starts."""
        timed = track.container.format.name.split(",")[0] in TIMED_FORMATS
        alone, tick = len(_played_with(track)) == 1, float(track.time_base or 0)
        start = position = delay = 0.0
        for frame in frames:
            if frame.pts is not None and (timed or self._skipped_until):
                time = frame.pts * tick
                if alone and not position:
                    delay = time
                if time - delay > position + (JITTER_SECONDS if position else 0):
                    start = position = time - delay
            position += frame.samples / frame.rate
            yield start, frame


def same_program(first: Stream, second: Stream) -> bool:
    """A broadcast may hold several programs, each with its own clock."""
    programs = cast(InputContainer, first.container).programs
    return all(second in program.streams for program in programs if first in program.streams)


def _played_with(track: av.AudioStream) -> list[Stream]:
    streams = track.container.streams
    videos = [s for s in streams.video if Disposition.attached_pic not in s.disposition]
    return [stream for stream in (*streams.audio, *videos) if same_program(track, stream)]


def _timed_packets(track: av.AudioStream) -> Iterator[tuple[float, float, Packet]]:
    """Each packet's start and end in seconds, from the first picture or sound of the file."""
    container, played = cast(InputContainer, track.container), _played_with(track)
    tick = float(track.time_base or 0)
    broadcast = container.format.flags & av.format.Flags.ts_discont.value
    longest_gap = MAX_BROADCAST_GAP_SECONDS if broadcast else math.inf
    with suppress(av.FFmpegError):  # what precedes a damaged end is kept
        packets = container.demux(*played)
        opening = list(islice(packets, 1))
        starts = [(stream.start_time, stream) for stream in played]
        # FFmpeg may not know when the picture starts unless it decodes it.
        starts += [(p.pts, p.stream) for p in opening if p.stream and p.stream.type == "video"]
        seconds = [
            max(ticks, 0) * float(s.time_base or 0) for ticks, s in starts if ticks is not None
        ]
        shift = round(min(seconds, default=0) / (tick or 1))
        for stream in container.streams:
            stream.discard = Discard.default if stream is track else Discard.all
        start = end = 0
        for count, packet in enumerate(p for p in chain(opening, packets) if p.stream is track):
            if packet.pts is None:
                start = end
            else:
                step = (packet.pts - shift - start) * tick
                if count and not -MAX_STEP_BACK_SECONDS < step < longest_gap:
                    shift = packet.pts - end
                start = packet.pts = max(min(packet.pts - shift, MAX_TICKS), -MAX_TICKS)
            end = start + (packet.duration or 0)
            yield start * tick, end * tick, cast(Packet, packet)


def _frames(packets: Iterable[Packet]) -> Iterator[av.AudioFrame]:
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


def _amr_pause(packet: Packet) -> list[av.AudioFrame]:
    """AMR marks a pause with packets that FFmpeg refuses. Other bad packets stand for nothing."""
    rate = packet.stream and AMR_PAUSE_RATES.get(packet.stream.cctx.codec.canonical_name)
    if not rate:
        return []
    silence = np.zeros((1, rate // AMR_PACKETS_PER_SECOND), np.float32)
    frame = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
    frame.rate, frame.pts = rate, packet.pts
    return [frame]


def _continuity(placed: tuple[float, av.AudioFrame]) -> tuple[float, int, av.AudioLayout, str]:
    start, frame = placed
    return start, frame.rate, frame.layout, frame.format.name


def _batches(frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        queue.write(frame)
        while queue.samples >= CHUNK_SAMPLES and (batch := queue.read(CHUNK_SAMPLES)):
            yield batch
    if batch := queue.read():
        yield batch


def _channels(frame: av.AudioFrame) -> Floats:
    dtype = np.dtype(SAMPLE_TYPES[frame.format.packed.name])
    count = frame.samples * frame.layout.nb_channels // len(frame.planes)
    planes = [np.frombuffer(cast(memoryview, plane), dtype, count) for plane in frame.planes]
    values = to_float(np.array(planes))
    return values if frame.format.is_planar else values.reshape(frame.samples, -1).T
