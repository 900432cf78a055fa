"""From the bytes that a caller sends to mono samples at 16 kHz."""

import math
from collections.abc import Iterable, Iterator
from os import SEEK_END
from typing import BinaryIO

import numpy as np

from app.audio.containers import container_chunks
from app.audio.mixing import Mixer
from app.audio.pcm import SAMPLE_BYTES, PcmLayout, decode_pcm, pcm_chunks
from app.audio.recording import Recording
from app.audio.resampling import Chunk, Resampler, resampled
from app.audio.selection import AudioLimits, Encoding, Ranges, Selection
from app.audio.wav import read_wav_header
from app.errors import AppError, Problem
from app.features.frames import SAMPLE_RATE, Floats

EVERYTHING = Selection()
DEFAULT_LIMITS = AudioLimits()
LOUDEST = 2.0**31  # some programs store integers, unscaled, in a file of floats
QUIETEST = 2.0**-31
RANGE_SLACK_SECONDS = 0.5  # players round the length that they show


def decode(
    source: BinaryIO, selection: Selection = EVERYTHING, limits: AudioLimits = DEFAULT_LIMITS
) -> Recording:
    """Decode a seekable file from its start."""
    # Byte arrays grow in place, where joining a list of blocks would need twice the memory.
    mono, tracks = bytearray(), []
    for channels in channel_blocks(source, selection, limits):
        if not mono:
            mixer = Mixer(len(channels))
            tracks = [bytearray() for _ in channels] if len(channels) > 1 else []
        mono += mixer.mix(channels).tobytes()
        for track, channel in zip(tracks, channels, strict=False):
            track += channel.tobytes()
    distinct = tuple(np.frombuffer(tracks[i], np.float32) for i in mixer.distinct_channels())
    return Recording(np.frombuffer(mono, np.float32), distinct_channels=distinct)


def decode_blocks(
    source: BinaryIO, selection: Selection = EVERYTHING, limits: AudioLimits = DEFAULT_LIMITS
) -> Iterator[Floats]:
    """The samples of `decode`, about a minute at a time at most. Errors may come at the end."""
    mixer = None
    for channels in channel_blocks(source, selection, limits):
        mixer = mixer or Mixer(len(channels))
        yield mixer.mix(channels)


class RawDecoder:
    """Decodes a live stream of headerless mono audio, however its bytes are cut."""

    def __init__(
        self, encoding: Encoding, sample_rate: int, limits: AudioLimits = DEFAULT_LIMITS
    ) -> None:
        limits.check_format(sample_rate, 1)
        self._encoding = encoding
        self._resampler = Resampler(sample_rate)
        # Equal pieces of 10 ms keep even the filter's rounding independent of the cuts.
        self._piece_samples = 1 if sample_rate == SAMPLE_RATE else sample_rate // 100
        self._piece_bytes = self._piece_samples * SAMPLE_BYTES[encoding]
        self._pending = b""

    def feed(self, data: bytes) -> Floats:
        data = self._pending + data
        whole = len(data) - len(data) % self._piece_bytes
        self._pending = data[whole:]
        samples = decode_pcm(data[:whole], self._encoding)
        if self._piece_samples == 1 or not whole:
            return samples
        pieces = samples.reshape(-1, self._piece_samples)
        return np.concatenate([self._resampler.feed(piece) for piece in pieces])


def channel_blocks(
    source: BinaryIO, selection: Selection, limits: AudioLimits
) -> Iterator[list[Floats]]:
    """The selected audio at 16 kHz: at least one block, none empty, all with as many channels."""
    until_seconds = max((end for _, end in selection.ranges), default=math.inf)
    chunks = _checked(_read(source, selection, limits, until_seconds), limits, until_seconds)
    blocks = resampled(_choose_channels(chunks, selection.channel))
    audible = False
    for channels in _within(blocks, selection.ranges) if selection.ranges else blocks:
        if len(channels[0]):
            audible = audible or any(map(_is_audible, channels))
            yield channels
    if not audible:
        whole = selection.channel is None and not selection.ranges
        raise AppError(
            Problem.SILENT_AUDIO,
            "The audio is completely silent. Check that the microphone is on and not muted."
            if whole
            else "The chosen part of the audio is silent. Check `channel` and `ranges`.",
        )


def _is_audible(samples: Floats) -> bool:
    """A constant is silence too, though resampling leaves rounding errors on it."""
    return bool(np.ptp(samples) > QUIETEST + 1e-5 * abs(samples[0]))


def _read(
    source: BinaryIO, selection: Selection, limits: AudioLimits, until_seconds: float
) -> Iterator[Chunk]:
    size = source.seek(0, SEEK_END)
    if not size:
        raise AppError(Problem.EMPTY_AUDIO, "The file is empty: 0 bytes. Send a recording.")
    if selection.encoding is None and selection.sample_rate is None:
        unfinished, layout = read_wav_header(source, size)
        if not layout:
            return container_chunks(
                source, limits, ignore_length=unfinished, until_seconds=until_seconds
            )
    elif selection.encoding is None or selection.sample_rate is None:
        raise AppError(
            Problem.INVALID_REQUEST,
            "Headerless audio needs both `encoding` (s16le, mulaw or alaw) and `sample_rate`. "
            "For a file with a header, give neither.",
        )
    else:
        layout = PcmLayout(selection.encoding, selection.sample_rate, 1, start=0, size=size)
    return pcm_chunks(source, layout, limits, until_seconds=until_seconds)


def _checked(chunks: Iterable[Chunk], limits: AudioLimits, until_seconds: float) -> Iterator[Chunk]:
    seconds = 0.0
    for chunk in chunks:
        seconds += chunk.channels.shape[1] / chunk.sample_rate
        limits.check_seconds(round(min(seconds, until_seconds), 6))
        if not np.abs(chunk.channels).max() <= LOUDEST:
            raise AppError(
                Problem.INVALID_SAMPLES,
                "The audio holds samples that are NaN, infinite or absurdly large. "
                "Export it again, as 16-bit integers or as floats between -1 and 1.",
            )
        yield chunk
        if seconds >= until_seconds:
            break
    if not seconds:
        raise AppError(
            Problem.EMPTY_AUDIO,
            "The file has no samples. Check that the recording was finished and sent whole.",
        )


def _choose_channels(chunks: Iterable[Chunk], channel: int | None) -> Iterator[Chunk]:
    """One channel, or as many as the file starts with: joined files may change their number."""
    num_channels = 0
    for channels, sample_rate in chunks:
        num_channels = num_channels or len(channels)
        if channel is not None and not 0 <= channel < num_channels:
            choices = f"0 to {num_channels - 1}" if num_channels > 1 else "only 0"
            raise AppError(
                Problem.INVALID_REQUEST,
                f"There is no channel {channel}. Channels count from 0, and this audio has "
                f"{choices}.",
            )
        if len(channels) != num_channels:
            mono = Mixer(len(channels)).mix(list(channels))
            channels = np.broadcast_to(mono, (num_channels, len(mono)))
        yield Chunk(channels if channel is None else channels[channel, None], sample_rate)


def _within(blocks: Iterable[list[Floats]], ranges: Ranges) -> Iterator[list[Floats]]:
    """Keep what lies in any of the ranges, once, and in the recording's own order."""
    bounds = [(round(start * SAMPLE_RATE), round(end * SAMPLE_RATE)) for start, end in ranges]
    position = 0
    for channels in blocks:
        wanted = np.zeros(len(channels[0]), bool)
        for first, last in bounds:
            wanted[max(first - position, 0) : max(last - position, 0)] = True
        position += len(wanted)
        yield [channel[wanted] for channel in channels]
    seconds = position / SAMPLE_RATE
    for start, end in ranges:
        if start >= seconds or end > seconds + RANGE_SLACK_SECONDS:
            raise AppError(
                Problem.INVALID_REQUEST,
                f"In `ranges`, {start:g}-{end:g} runs past the end of the audio. "
                f"Give seconds between 0 and {seconds:.2f}.",
            )
