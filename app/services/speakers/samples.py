"""Turns uploads into samples that are ready to store."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from app.audio.flac import encode_flac
from app.audio.recording import Recording
from app.errors import AppError, Problem
from app.services.intake import Intake, Upload
from app.services.validation import clean_filename
from app.storage.speakers import StoredSample


@dataclass(frozen=True)
class NewSample:
    stored: StoredSample
    flac: bytes
    recording: Recording
    upload: Upload


def sample_digest(stored: Recording) -> str:
    """Of the samples and not the file, whose bytes vary with the FLAC library."""
    return hashlib.sha256(stored.samples.data).hexdigest()


def require_room(num_samples: int, most: int) -> None:
    if num_samples > most:
        raise AppError(
            Problem.TOO_MANY_SAMPLES,
            f"A speaker can have {most} samples (VOICEID_MAX_SAMPLES_PER_SPEAKER). "
            "Delete some, or replace them all with PUT.",
        )


def prepare_samples(
    intake: Intake, uploads: Sequence[Upload], check: Callable[[Recording], None], keep_audio: bool
) -> list[NewSample]:
    """One sample an upload, less repeats. `check` sees each while it still has its channels."""
    now = datetime.now(UTC)
    samples: dict[str, NewSample] = {}
    for upload, recording in zip(uploads, intake.decode_samples(uploads), strict=True):
        digest = sample_digest(recording)
        if digest in samples:
            continue
        with upload.in_errors():
            check(recording)
        recording.distinct_channels = ()  # to free their memory
        stored = StoredSample(
            id=str(uuid4()),
            created_at=now + timedelta(microseconds=len(samples)),  # keeps them in order
            digest=digest,
            quality=recording.quality,
            several_voices=False,
            filename=clean_filename(upload.filename),
            has_audio=keep_audio,
        )
        flac = encode_flac(recording.samples) if keep_audio else b""
        samples[digest] = NewSample(stored, flac, recording, upload)
    return list(samples.values())
