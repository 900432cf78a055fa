"""Speech activity detection, and the recording's quality, a minute at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from app.audio.quality import Quality
from app.audio.recording import MIN_SPEECH_SECONDS, Recording
from app.audio.vad import CONTEXT_FRAMES, Mask, dilate
from app.diarization.progress import Resumable, progress
from app.errors import AppError, Problem
from app.features.frames import FRAME_LENGTH, FRAME_STEP, FRAMES_PER_SECOND, SAMPLE_RATE
from app.scoring.bands import Band

PIECE_FRAMES = 60 * FRAMES_PER_SECOND
CROSSTALK_RATIO = 100  # 20 dB
LEVEL_FRAMES = 31
ECHO_FRAMES = 100


class Channel(Protocol):
    """Mono audio that is read a piece at a time. A `Recording` is one."""

    @property
    def seconds(self) -> float: ...

    def excerpt(self, start: int, stop: int) -> Recording: ...


@dataclass(frozen=True)
class Activity:
    speech: Mask  # (num_channels, num_frames)
    quality: Quality
    band: Band  # of most of the speech


def detect_activity(channels: Sequence[Channel]) -> Resumable[Activity]:
    num_frames = max(0, 1 + (round(channels[0].seconds * SAMPLE_RATE) - FRAME_LENGTH) // FRAME_STEP)
    speech = np.zeros((len(channels), num_frames), bool)
    qualities, narrow_seconds = [], 0.0
    for start in range(0, num_frames, PIECE_FRAMES):
        stop = min(start + PIECE_FRAMES, num_frames)
        first = max(start - CONTEXT_FRAMES, 0)
        pieces = [channel.excerpt(first, stop + CONTEXT_FRAMES) for channel in channels]
        speech[:, start:stop] = _own_speech(pieces)[:, start - first : stop - first]
        for padded in pieces:
            piece = padded.excerpt(start - first, stop - first)
            qualities.append(piece.quality)
            narrow_seconds += piece.speech_seconds * piece.narrowband
        yield progress("detecting", stop / num_frames)

    seconds = channels[0].seconds
    speech_seconds = np.count_nonzero(speech.any(axis=0)) / FRAMES_PER_SECOND
    if speech_seconds < MIN_SPEECH_SECONDS:
        raise AppError(
            Problem.NO_SPEECH,
            f"No speech was heard in {seconds:.1f} s of audio, only silence or other sounds. "
            "Check that this is the right file and channel.",
        )
    narrow = narrow_seconds > sum(quality.speech_seconds for quality in qualities) / 2
    quality = _overall(qualities, seconds, float(speech_seconds))
    return Activity(speech, quality, Band.NARROW if narrow else Band.WIDE)


def _own_speech(channels: Sequence[Recording]) -> Mask:
    """Each channel's speech, less the faint echo of whoever speaks on another."""
    speech = np.stack([channel.speech for channel in channels])
    if len(channels) == 1:
        return speech
    levels = np.stack(
        [_level(channel) * dilate(channel.speech, ECHO_FRAMES) for channel in channels]
    )
    own: Mask = speech & (levels * CROSSTALK_RATIO >= levels.max(axis=0))
    return own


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
