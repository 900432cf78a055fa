"""Erasing recordings and their files, a little in each transaction."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from app.services.speakers.entries import sample_of
from app.services.speakers.erasure import erase_speakers
from app.storage import appearances, embeddings, events, recordings, speakers
from app.storage.database import Database
from app.storage.speakers import StoredSpeaker

ABANDONED_AFTER = timedelta(minutes=5)


def erase_recording(database: Database, actor: str, recording_id: str) -> None:
    """A worker that has it in hand finds it gone at its next heartbeat."""
    with database.write(use_reserve=True) as connection:
        if not (recording := recordings.get(connection, recording_id)):
            return
        recordings.update(connection, recording_id, {}, status="hidden")
        events.record(connection, actor, "recording_deleted", recording.collection, recording_id)
        for voice_id in appearances.delete_in(connection, recording_id):
            if voice := speakers.get(connection, voice_id):
                settle_voice(connection, actor, voice)
    erase_file(database, recording_id, with_record=True)


def settle_voice(connection: Connection, actor: str, voice: StoredSpeaker) -> None:
    """A voice with no name keeps nothing from a recording that it has left."""
    if voice.named or any(appearances.voice_of(connection, s.id) for s in voice.samples):
        return
    if not (longest := appearances.longest_of(connection, voice.id)):
        erase_speakers(connection, actor, voice.collection, voice.id)
        return
    described = replace(voice, samples=(sample_of(longest.sample),))
    speakers.update_samples(connection, voice, described, speakers.no_audio)
    for entry in longest.sample.embeddings:
        embeddings.save(connection, longest.sample.id, entry)
    events.record(connection, actor, "changed", voice.collection, voice.id)


def erase_file(database: Database, recording_id: str, *, with_record: bool = False) -> None:
    has_more = True
    while has_more:
        with database.write(use_reserve=True) as connection:
            has_more = recordings.delete_some_chunks(connection, recording_id)
            if not has_more and with_record:
                recordings.delete(connection, recording_id)
            elif not has_more:
                recordings.update(connection, recording_id, {}, audio_bytes=0)
    database.purge_deleted()


def erase_spent_audio(database: Database) -> None:
    """Also what a crash left half written or half erased."""
    with database.read() as connection:
        spent = recordings.with_spent_audio(connection)
        long_ago = datetime.now(UTC) - ABANDONED_AFTER
        abandoned = recordings.untouched_since(connection, "hidden", long_ago)
    for recording_id in [*spent, *abandoned]:
        erase_file(database, recording_id, with_record=recording_id in abandoned)
