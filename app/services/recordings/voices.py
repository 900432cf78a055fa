"""What people do with voices: list, play, name, merge, unlink and erase them."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

from sqlalchemy import Connection

from app.errors import AppError, Problem
from app.services.collections.lookup import find_collection
from app.services.keys.access import Caller
from app.services.paging import page_size
from app.services.recordings.erasure import settle_voice
from app.services.recordings.linking import linking_lock, new_voice
from app.services.recordings.service import find_recording
from app.services.speakers.advice import describe
from app.services.speakers.consent import consent_from
from app.services.speakers.erasure import erase_speakers
from app.services.speakers.samples import require_room
from app.services.speakers.service import find_speaker, require_free_name
from app.services.validation import TextValidator, require_visible
from app.settings import Settings
from app.storage import appearances, collections, events, speakers
from app.storage.database import Database
from app.storage.speakers import StoredSpeaker
from voiceid.answers import Speaker, VoicePage


@dataclass(frozen=True)
class VoiceService:
    database: Database
    validator: TextValidator
    settings: Settings

    def page(
        self, caller: Caller, collection: str, limit: int | None = None, offset: int = 0
    ) -> VoicePage:
        collection = self.validator.collection(collection)
        caller.require_collection(collection)
        limit = page_size(limit, self.settings.max_page_size)
        with self.database.read() as connection:
            find_collection(connection, collection)
            items, total = appearances.unnamed_voices(connection, collection, limit, offset)
        next_cursor = str(offset + limit) if offset + limit < total else None
        return VoicePage(items=items, total=total, next_cursor=next_cursor)

    def audio(self, caller: Caller, voice_id: str) -> bytes:
        with self.database.write(use_reserve=True) as connection:
            voice = _find_voice(connection, caller, voice_id)
            if not (flac := speakers.read_flac(connection, voice.samples[0].id)):
                raise AppError(
                    Problem.AUDIO_NOT_KEPT,
                    "The collection keeps no audio, or the excerpt went with its recording.",
                )
            events.record(connection, caller.actor, "exported", voice.collection, voice.id)
        return flac

    def delete(self, caller: Caller, voice_id: str) -> None:
        with self.database.erase() as connection:
            voice = _find_voice(connection, caller, voice_id)
            erase_speakers(connection, caller.actor, voice.collection, voice.id)

    def name(self, caller: Caller, voice_id: str, name: str, consent: str | None) -> Speaker:
        """The voice becomes a speaker under the same id, or joins the one who has the name."""
        name = self.validator.name(name)
        require_visible(name, "name")
        with linking_lock(self.database), self.database.write() as connection:
            voice = _find_voice(connection, caller, voice_id)
            holder = next(iter(speakers.lookalikes(connection, voice.collection, name)), None)
            if holder:
                speaker = self._absorb(
                    connection, caller, find_speaker(connection, caller, holder), voice
                )
            else:
                require_free_name(connection, voice.collection, name, voice.id)
                speaker = replace(voice, name=name, named=True)
                events.record(connection, caller.actor, "enrolled", voice.collection, voice.id)
            policies = collections.policies_of(connection, voice.collection)
            given = consent_from(consent, speaker.consent, policies)
            speaker = replace(speaker, consent=given, active_at=datetime.now(UTC))
            speakers.update(connection, speaker)
        return describe(speaker)

    def merge(self, caller: Caller, speaker_id: str, other_id: str) -> Speaker:
        with linking_lock(self.database), self.database.erase() as connection:
            speaker = find_speaker(connection, caller, speaker_id)
            other = find_speaker(connection, caller, other_id)
            if other.id == speaker.id or other.collection != speaker.collection:
                detail = "other: give the id of another speaker in the same collection."
                raise AppError(Problem.INVALID_REQUEST, detail, field="other")
            return describe(self._absorb(connection, caller, speaker, other))

    def _absorb(
        self, connection: Connection, caller: Caller, speaker: StoredSpeaker, other: StoredSpeaker
    ) -> StoredSpeaker:
        had = {sample.digest for sample in speaker.samples}
        moved = [sample for sample in other.samples if sample.digest not in had]
        require_room(len(had) + len(moved), self.settings.max_samples_per_speaker)
        speaker = replace(speaker, active_at=max(speaker.active_at, other.active_at))
        _, speaker = speakers.move_samples(connection, moved, other, speaker)
        appearances.reassign(connection, other.id, speaker.id)
        erase_speakers(connection, caller.actor, other.collection, other.id)
        events.record(connection, caller.actor, "changed", speaker.collection, speaker.id)
        return speaker

    def unlink(self, caller: Caller, recording_id: str, voice_id: str) -> None:
        """Whoever was taken for this voice or speaker in the recording becomes a new voice."""
        with linking_lock(self.database), self.database.erase() as connection:
            recording = find_recording(connection, caller, recording_id)
            entries = appearances.in_recording(connection, recording.id)
            if not (linked := [entry for entry in entries if entry.voice_id == voice_id]):
                detail = "voice_id: no such voice is in this recording."
                raise AppError(Problem.VOICE_NOT_FOUND, detail, field="voice_id")
            for entry in linked:
                old, new = speakers.get(connection, voice_id), new_voice(recording.collection)
                assert old  # its appearances would have gone with it
                speakers.insert(connection, new, speakers.no_audio)
                fresh = {"voice_id": new.id, "score": 1, "false_match_rate": 0}
                appearances.save(connection, recording.id, entry.model_copy(update=fresh))
                if moved := [sample for sample in old.samples if sample.id == entry.sample.id]:
                    old, new = speakers.move_samples(connection, moved, old, new)
                if old.named and not old.samples:
                    raise AppError(
                        Problem.LAST_SAMPLE,
                        "This recording gave the speaker their only sample. Rename them, or add "
                        "another sample first.",
                    )
                events.record(connection, caller.actor, "changed", old.collection, old.id)
                events.record(connection, caller.actor, "heard", new.collection, new.id)
                for voice in (old, new):
                    settle_voice(connection, caller.actor, voice)


def _find_voice(connection: Connection, caller: Caller, voice_id: str) -> StoredSpeaker:
    voice = speakers.get(connection, voice_id) if voice_id.isprintable() else None
    if voice is None or voice.named or not caller.sees(voice.collection):
        raise AppError(
            Problem.VOICE_NOT_FOUND,
            "No voice without a name has this id. `GET /voices` lists them.",
        )
    return voice
