"""Speakers put straight into the database, for tests that never hear them."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

from app.audio.quality import Quality
from app.services.collections.lookup import ensure_collection
from app.services.keys.access import COMMAND_LINE
from app.storage import speakers
from app.storage.speakers import StoredSample, StoredSpeaker
from tests.fixtures.service import services_of


def add_speakers(client, names, collection="default", audio=b"", seconds=1):
    """Returns their ids."""
    ids, now = [], datetime.now(UTC)
    quality = Quality(seconds, seconds, 30, 0, 8000)
    with services_of(client).database.write() as connection:
        ensure_collection(connection, COMMAND_LINE, collection)
        for name in names:
            ids.append(str(uuid4()))
            when = now + timedelta(microseconds=len(ids))
            sample = StoredSample(str(uuid4()), when, "", quality, False, f"{name}.wav")
            speaker = StoredSpeaker(ids[-1], collection, name, {}, when, (sample,))
            speakers.insert(connection, speaker, lambda _: audio)
    return ids
