"""Decides who each voice of a recording is: a speaker, a voice heard before, or a newcomer.

A voice with no name is stored as a speaker is, and searched in a gallery of its own. Linking holds
one lock from its search to its commit, so two workers cannot both find the same person new.
"""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from uuid import uuid4

from sqlalchemy import Connection

from app.formats.entries import AppearanceEntry, Span
from app.scoring.gallery import Match
from app.scoring.query import Query
from app.services.keys.access import Caller
from app.services.recognition.service import RecognitionService, Scope
from app.services.recordings.excerpts import Excerpt
from app.services.recordings.turns import talk_time
from app.services.speakers.erasure import erase_speakers
from app.storage import appearances, collections, events, recordings, speakers
from app.storage.database import Database
from app.storage.speakers import StoredSample, StoredSpeaker
from voiceid.answers import Candidate, Skipped

ACTOR = "worker"
ENOUGH_SPEECH_SECONDS = 15  # a voice's excerpt with less gives way to a longer one
MAX_CLAIMED_VOICES = 5


def linking_lock(database: Database) -> AbstractContextManager[object]:
    return database.exclusive("link")


def new_voice(collection: str, *samples: StoredSample) -> StoredSpeaker:
    return StoredSpeaker(str(uuid4()), collection, "", {}, datetime.now(UTC), samples, named=False)


@dataclass(frozen=True)
class Linker:
    database: Database
    recognition: RecognitionService

    def decide(
        self, scope: Scope, excerpts: Mapping[int, Excerpt]
    ) -> tuple[dict[int, Candidate | Match], list[Skipped]]:
        """Speakers come first. No voice without a name is given to two of one recording."""
        links: dict[int, Candidate | Match] = {}
        skipped: list[Skipped] = []
        voices = self.recognition.galleries.live(scope.collection, scope.recognizer, named=False)
        voices.complete()
        offers = []
        for number, excerpt in excerpts.items():
            decision = self.recognition.search_part(scope, excerpt.query, 1)
            skipped = decision.skipped or skipped
            if decision.speaker:
                links[number] = decision.speaker
            elif decision.searched:
                matches = voices.gallery.search(excerpt.query, len(excerpts)).matches
                offers += [(m, number) for m in matches if m.accepted(scope.max_false_match_rate)]
        for match, number in sorted(offers, key=lambda o: (o[0].false_match_rate, -o[0].score)):
            if number not in links and all(match.id != other.id for other in links.values()):
                links[number] = match
        return links, skipped

    def store(
        self,
        connection: Connection,
        scope: Scope,
        recording_id: str,
        excerpt: Excerpt,
        link: Candidate | Match | None,
        spans: list[Span],
    ) -> None:
        """One voice's appearance. `spans` are its turns."""
        keeps = collections.policies_of(connection, scope.collection).keep_audio
        sample = replace(excerpt.sample, has_audio=keeps and excerpt.sample.has_audio)
        old = speakers.get(connection, link.id) if link else None
        voice = old or new_voice(scope.collection, sample)
        if not old:
            speakers.insert(connection, voice, lambda _id: excerpt.flac)
        elif not old.named and _is_better(sample, old.samples[0]):
            voice = replace(old, samples=(sample,))
            speakers.update_samples(connection, old, voice, lambda _id: excerpt.flac)
        if voice is not old:
            excerpt.builder.save(connection, voice, scope.recognizer, excerpt.template)
            events.record(connection, ACTOR, "heard", voice.collection, voice.id)
        entry = AppearanceEntry(
            number=spans[0][0],
            voice_id=voice.id,
            seconds=talk_time(spans),
            start=spans[0][1],
            sample=excerpt.summary,
        )
        if link and old:
            entry.score, entry.false_match_rate = link.score, link.false_match_rate
        appearances.save(connection, recording_id, entry)

    def claim(self, caller: Caller, scope: Scope, speaker_id: str, query: Query) -> None:
        """Give a speaker who was just enrolled the turns of the voices that match them."""
        with self.database.read() as connection:
            if not recordings.any_in(connection, scope.collection):
                return
        with linking_lock(self.database):
            live = self.recognition.galleries.live(scope.collection, scope.recognizer, named=False)
            live.catch_up()
            for match in live.gallery.search(query, MAX_CLAIMED_VOICES).matches:
                if match.accepted(scope.max_false_match_rate):
                    self._claim(caller, scope.collection, speaker_id, match)

    def _claim(self, caller: Caller, collection: str, speaker_id: str, voice: Match) -> None:
        with self.database.erase() as connection:
            heard = appearances.recording_ids(connection, voice.id)
            met = heard & appearances.recording_ids(connection, speaker_id)
            if heard and not met and speakers.exists(connection, speaker_id):
                figures = {"score": voice.score, "false_match_rate": voice.false_match_rate}
                appearances.reassign(connection, voice.id, speaker_id, **figures)
                erase_speakers(connection, caller.actor, collection, voice.id)


def _is_better(new: StoredSample, old: StoredSample) -> bool:
    seconds = min(new.quality.speech_seconds, ENOUGH_SPEECH_SECONDS)
    if new.has_audio and not old.has_audio:
        return seconds >= min(old.quality.speech_seconds, ENOUGH_SPEECH_SECONDS) / 2
    return seconds > old.quality.speech_seconds
