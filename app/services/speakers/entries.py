"""Samples as the archive and the appearances in recordings describe them."""

from collections.abc import Sequence
from dataclasses import asdict, fields

from app.audio.quality import Quality
from app.formats.entries import EmbeddingsEntry, SampleEntry
from app.services.validation import clean_filename
from app.storage.speakers import StoredSample


def entry_of(sample: StoredSample, embeddings: Sequence[EmbeddingsEntry] = ()) -> SampleEntry:
    values = vars(sample) | asdict(sample.quality) | {"embeddings": embeddings}
    return SampleEntry.model_validate(values)


def sample_of(entry: SampleEntry) -> StoredSample:
    return StoredSample(
        id=entry.id,
        created_at=entry.created_at,
        digest=entry.digest or entry.id,
        quality=Quality(**entry.model_dump(include={field.name for field in fields(Quality)})),
        several_voices=entry.several_voices,
        filename=clean_filename(entry.filename),
        has_audio=entry.has_audio,
    )
