"""Speech activity detection, and the recording's quality, a minute at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.audio.quality import Quality
from app.audio.recording import MIN_SPEECH_SECONDS, Recording
from app.audio.vad import CONTEXT_FRAMES, Mask
from app.diarization.progress import Resumable, progress
from app.errors import AppError, Problem
from app.features.frames import FRAME_LENGTH, FRAME_STEP, FRAMES_PER_SECOND, SAMPLE_RATE
from app.scoring.bands import Band, BandTally

PIECE_FRAMES = 60 * FRAMES_PER_SECOND
CROSSTALK_RATIO = 100  # 20 dB
LEVEL_FRAMES = 31
ECHO_FRAMES = 40  # an echo comes late, and lasts through the short pauses of its source


class Channel(Protocol):
    """Mono audio that is read a piece at a time. A `Recording` is one."""

    @property
    def seconds(self) -> float: ...

    def excerpt(self, start: int, stop: int) -> Recording: ...


@dataclass(frozen=True)
class Activity:
    speech: Mask  # (num_channels, num_frames)
    crosstalk: Mask  # where a channel may hold only the echo of another
    quality: Quality
    band: Band  # of most of the speech


def detect_activity(channels: Sequence[Channel]) -> Resumable[Activity]:
    num_frames = max(0, 1 + (round(channels[0].seconds * SAMPLE_RATE) - FRAME_LENGTH) // FRAME_STEP)
    speech = np.zeros((len(channels), num_frames), bool)
    crosstalk, qualities, bands = speech.copy(), [], BandTally()
    for start in range(0, num_frames, PIECE_FRAMES):
        stop = min(start + PIECE_FRAMES, num_frames)
        first = max(start - CONTEXT_FRAMES, 0)
        pieces = [channel.excerpt(first, stop + CONTEXT_FRAMES) for channel in channels]
        inside = np.s_[:, start - first : stop - first]
        crosstalk[:, start:stop] = _crosstalk(pieces)[inside]
        speech[:, start:stop] = np.stack([piece.speech for piece in pieces])[inside]
        for padded in pieces:
            piece = padded.excerpt(start - first, stop - first)
            qualities.append(piece.quality)
            bands.add(piece)
        yield progress("detecting", stop / num_frames)

    speech &= ~crosstalk
    seconds = channels[0].seconds
    speech_seconds = np.count_nonzero(speech.any(axis=0)) / FRAMES_PER_SECOND
    if speech_seconds < MIN_SPEECH_SECONDS:
        raise AppError(
            Problem.NO_SPEECH,
            f"No speech was heard in {seconds:.1f} s of audio, only silence or other sounds. "
            "Check that this is the right file and channel.",
        )
    quality = _overall(qualities, seconds, float(speech_seconds))
    return Activity(speech, crosstalk, quality, bands.band)


def _crosstalk(channels: Sequence[Recording]) -> Mask:
    """Where a channel is far weaker than someone who speaks on another, just before or after."""
    if len(channels) == 1:
        return np.zeros((1, len(channels[0].speech)), bool)
    levels = np.stack([_level(channel) for channel in channels])
    spoken = np.pad(levels * [one.speech for one in channels], ((0, 0), (ECHO_FRAMES,) * 2))
    peaks = sliding_window_view(spoken, 2 * ECHO_FRAMES + 1, axis=1).max(axis=2)
    others = np.stack([np.delete(peaks, own, axis=0).max(axis=0) for own in range(len(peaks))])
    return np.asarray(levels * CROSSTALK_RATIO < others)


def _level(channel: Recording) -> np.ndarray:
    """The power around each frame. Filter banks are at a standard level, which is undone."""
    powers = np.exp(channel.filterbank).sum(axis=1) * np.float64(np.ptp(channel.samples)) ** 2
    return np.convolve(powers, np.ones(LEVEL_FRAMES))[LEVEL_FRAMES // 2 :][: len(powers)]


def _overall(pieces: Sequence[Quality], seconds: float, speech_seconds: float) -> Quality:
    spoken = [piece for piece in pieces if piece.speech_seconds]
    snr_db = np.average([p.snr_db for p in spoken], weights=[p.speech_seconds for p in spoken])
    clipping = np.average([p.clipping for p in pieces], weights=[p.seconds for p in pieces])
    return Quality(
        seconds=round(seconds, 3),
        speech_seconds=speech_seconds,
        snr_db=round(float(snr_db), 1),
        clipping=round(float(clipping), 4),
        bandwidth_hz=max(piece.bandwidth_hz for piece in spoken),
    )
