"""Turns uploads into samples that are ready to store."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from app.audio.flac import encode_flac, read_flac
from app.audio.recording import Recording
from app.errors import AppError, Problem
from app.scoring import same_speaker
from app.scoring.similarity import Similarity
from app.services.intake import Intake, Upload
from app.services.validation import clean_filename
from app.storage.speakers import StoredSample


@dataclass(frozen=True)
class NewSample:
    stored: StoredSample
    flac: bytes
    recording: Recording  # read back from the FLAC, as a rebuild would hear it
    upload: Upload


def sample_digest(stored: Recording) -> str:
    """Of the samples and not the file, whose bytes vary with the FLAC library."""
    return hashlib.sha256(stored.samples.data).hexdigest()


def prepare_samples(
    intake: Intake, judge: Similarity, uploads: Sequence[Upload], *, force: bool
) -> list[NewSample]:
    """One sample an upload, less repeats."""
    now = datetime.now(UTC)
    samples: dict[str, NewSample] = {}
    for upload, heard in zip(uploads, intake.decode_all(uploads), strict=True):
        flac = encode_flac(heard.samples)
        recording = read_flac(flac)
        digest = sample_digest(recording)
        if digest in samples:
            continue
        with upload.in_errors():
            recording.require_speech()
            if not force:
                _require_one_voice_on_all_channels(judge, heard)
        stored = StoredSample(
            id=str(uuid4()),
            created_at=now + timedelta(microseconds=len(samples)),  # keeps them in order
            digest=digest,
            quality=heard.quality,
            several_voices=same_speaker.holds_several(judge, recording),
            filename=clean_filename(upload.filename),
        )
        samples[digest] = NewSample(stored, flac, recording, upload)
    return list(samples.values())


def flag_odd_ones(judge: Similarity, samples: Sequence[NewSample]) -> list[NewSample]:
    """Mark those of a new speaker's samples that do not sound like the longest one."""
    longest = max(samples, key=lambda sample: sample.recording.speech_seconds)
    return [
        replace(sample, stored=replace(sample.stored, several_voices=True))
        if sample is not longest
        and same_speaker.differ(judge, [longest.recording], sample.recording)
        else sample
        for sample in samples
    ]


def require_same_voice(judge: Similarity, known: Sequence[Recording], sample: NewSample) -> None:
    if same_speaker.differ(judge, known, sample.recording):
        with sample.upload.in_errors():
            raise AppError(
                Problem.DIFFERENT_VOICE,
                "This sounds like another person than the speaker's other samples. "
                "Check the file, or set `force` to keep it anyway.",
            )


def _require_one_voice_on_all_channels(judge: Similarity, recording: Recording) -> None:
    channels = [Recording(samples) for samples in recording.distinct_channels]
    channels.sort(key=lambda channel: -channel.speech_seconds)
    if any(same_speaker.differ(judge, channels[:1], other) for other in channels[1:]):
        raise AppError(
            Problem.MIXED_CHANNELS,
            "The channels hold different voices. Pick one with `channel` (from 0), "
            "or set `force` to mix them anyway.",
        )
