"""From the bytes that a caller sends to mono samples at 16 kHz."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from os import SEEK_END
from typing import BinaryIO

import numpy as np

from app.audio.chunks import Chunk, Cutter
from app.audio.mixing import Mixer, downmix, side_by_side
from app.audio.pcm import SAMPLE_TYPES, PcmLayout, decode_pcm, pcm_chunks
from app.audio.quality import SILENT_SWING, is_silent
from app.audio.recording import Recording
from app.audio.resampling import Resampler, resampled
from app.audio.selection import AudioLimits, Encoding, Ranges, Selection, merge_ranges
from app.audio.wav import read_wav_header
from app.errors import AppError, Problem
from app.features.frames import SAMPLE_RATE, Floats

EVERYTHING = Selection()
DEFAULT_LIMITS = AudioLimits()
LOUDEST = 2.0**31  # some programs store integers, unscaled, in a file of floats
QUIETEST = 2.0**-31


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
    return downmix(channel_blocks(source, selection, limits))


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
        self._piece_bytes = self._piece_samples * SAMPLE_TYPES[encoding].itemsize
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
    ranges = merge_ranges(selection.ranges)
    cutter, audible = Cutter(ranges, limits), False
    with ExitStack() as stack:
        tracks = _open_tracks(source, selection, ranges, limits, stack)
        cleaned = [map(_cleaned, cutter.cut(track)) for track in tracks]
        for channels in _chosen_channels(cleaned, selection.channel):
            audible = audible or any(map(_is_audible, channels))
            yield channels
    cutter.require_ranges_reached(selection.ranges)
    if not audible:
        whole = selection.channel is None and not selection.ranges
        raise AppError(
            Problem.SILENT_AUDIO,
            "The audio is silent. Check that the microphone is on and not muted."
            if whole
            else "The chosen part of the audio is silent. Check `channel` and `ranges`.",
        )


def _is_audible(samples: Floats) -> bool:
    """A constant is silence too, though resampling leaves rounding errors on it."""
    return bool(np.ptp(samples) > QUIETEST + 1e-5 * abs(samples[0]))


def _open_tracks(
    source: BinaryIO, selection: Selection, ranges: Ranges, limits: AudioLimits, stack: ExitStack
) -> list[Iterator[Chunk]]:
    size = source.seek(0, SEEK_END)
    if not size:
        raise AppError(Problem.EMPTY_AUDIO, "The file is empty: 0 bytes. Send a recording.")
    if selection.encoding is None and selection.sample_rate is None:
        wav = read_wav_header(source, size)
        if not wav or not wav.pcm:
            from app.audio.containers import container_tracks  # FFmpeg is slow to load

            return container_tracks(source, wav, ranges, limits, stack)
        layout = wav.pcm
    elif selection.encoding is None or selection.sample_rate is None:
        raise AppError(
            Problem.INVALID_REQUEST,
            "Headerless audio needs both `encoding` (s16le, mulaw or alaw) and `sample_rate`. "
            "For a file with a header, give neither.",
        )
    else:
        layout = PcmLayout(selection.encoding, selection.sample_rate, 1, start=0, size=size)
    return [pcm_chunks(source, layout, ranges, limits)]


def _cleaned(chunk: Chunk) -> Chunk:
    """Level the channels that hold only rounding noise, which can pass for speech if amplified."""
    if not np.abs(chunk.channels).max() <= LOUDEST:
        raise AppError(
            Problem.INVALID_SAMPLES,
            "The audio holds samples that are NaN, infinite or absurdly large. "
            "Export it again, as 16-bit integers or as floats between -1 and 1.",
        )
    if not chunk.high_resolution:
        for channel in filter(is_silent, chunk.channels):
            channel[:] = channel[0] if abs(channel[0]) > SILENT_SWING else 0
    return chunk


def _chosen_channels(
    tracks: Sequence[Iterable[Chunk]], channel: int | None
) -> Iterator[list[Floats]]:
    """The channels of a file's only track. Where it has several, each track is one channel."""
    if len(tracks) == 1:
        return resampled(_steady_channels(tracks[0], channel))
    chosen = tracks[_channel_slice(channel, len(tracks))]
    return side_by_side([downmix(resampled(_steady_channels(track, None))) for track in chosen])


def _steady_channels(chunks: Iterable[Chunk], channel: int | None) -> Iterator[Chunk]:
    """One channel, or as many as the track starts with: joined files may change their number."""
    num_channels = 0
    for chunk in chunks:
        channels = chunk.channels
        num_channels = num_channels or len(channels)
        if len(channels) != num_channels:
            mono = Mixer(len(channels)).mix(list(channels))
            channels = np.broadcast_to(mono, (num_channels, len(mono)))
        yield chunk._replace(channels=channels[_channel_slice(channel, num_channels)])


def _channel_slice(channel: int | None, num_channels: int) -> slice:
    if channel is None:
        return slice(None)
    if not 0 <= channel < num_channels:
        choices = f"0 to {num_channels - 1}" if num_channels > 1 else "only 0"
        raise AppError(
            Problem.INVALID_REQUEST,
            f"There is no channel {channel}. Channels count from 0, and this audio has {choices}.",
        )
    return slice(channel, channel + 1)
