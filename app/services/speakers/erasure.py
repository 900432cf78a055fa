"""Erasing speakers, or only their audio."""

from sqlalchemy import Connection

from app.scoring.registry import Registry
from app.services.speakers.voiceprints import VoiceprintBuilder
from app.storage import collections, events, speakers, voiceprints
from app.storage.database import Database


def erase_speakers(connection: Connection, actor: str, collection: str, *ids: str) -> None:
    speakers.delete(connection, *ids)
    events.record_each(connection, actor, "deleted", dict.fromkeys(ids, collection))


def erase_audio(database: Database, registry: Registry, actor: str, collection: str) -> None:
    """Of a collection that keeps none. Every installed network hears it one last time."""
    with database.read() as connection:
        ids = speakers.with_audio(connection, collection)
    for speaker_id in ids:
        with database.read() as connection:
            speaker = speakers.get(connection, speaker_id)
        samples = speaker.samples if speaker else ()
        builder = VoiceprintBuilder(database, {})
        builder.embed_for_all(registry, samples)
        with database.write(use_reserve=True) as connection:
            if collections.policies_of(connection, collection).keep_audio:
                break
            if speakers.exists(connection, speaker_id):
                builder.save_embeddings(connection)
                speakers.erase_audio(connection, [sample.id for sample in samples])
                voiceprints.delete_classic(connection, speaker_id)
                events.record(connection, actor, "changed", collection, speaker_id)
    if ids:
        database.purge_deleted()


def finish_erasing_audio(database: Database, registry: Registry) -> None:
    """For a start, since the last process may have been killed in the middle."""
    with database.read() as connection:
        found = collections.list_all(connection)
    for collection in found:
        if not collection.policies.keep_audio:
            erase_audio(database, registry, "retention", collection.name)
