"""Says who is speaking in a stream, phrase by phrase."""

from collections.abc import Iterator
from dataclasses import dataclass

from app.audio.recording import MIN_SPEECH_SECONDS
from app.features.frames import FRAMES_PER_SECOND
from app.scoring.query import Query
from app.services.recognition.service import Decision
from app.services.streams.sequential import (
    SequentialTest,
    id_of,
    outcome_of,
    share_of_final,
    share_of_look,
)
from app.services.streams.tracking import VoiceTracker
from voiceid.answers import Candidate, Event, Outcome, SpeakerVerdict, SpeechEnd

SEARCH_GAP_GROWTH = 0.3
# These count frames of speech.
MIN_FRAMES = round(MIN_SPEECH_SECONDS * FRAMES_PER_SECOND)
MAX_SEARCH_GAP_FRAMES = 150
FRAMES_TO_WIN_A_NAME = 700
FRAMES_TO_KEEP_A_NAME = 400
STRANGER_FRAMES = 200  # with less, no name only means "not yet"
STRANGER_FRAMES_AFTER_A_NAME = 120  # a stale name is worse than none


@dataclass
class _Evidence:
    """About the voice that speaks now. Positions count the frames of its speech."""

    start: int = 0
    searched_until: int = 0
    speaker: Candidate | None = None
    last_named: Candidate | None = None
    outcome: Outcome = "need_more_speech"


class Naming:
    def __init__(self, test: SequentialTest, tracker: VoiceTracker) -> None:
        self._test = test
        self._tracker = tracker
        self._evidence = _Evidence()
        self._announced: Decision | None = None  # in this phrase

    def on_window(self, time: float, *, changed: bool) -> Iterator[Event]:
        if changed:
            self._evidence = _Evidence()
        frames, evidence = self._tracker.speech.frames, self._evidence
        gap = min(SEARCH_GAP_GROWTH * (frames - evidence.start), MAX_SEARCH_GAP_FRAMES)
        if frames - evidence.searched_until >= gap:
            yield from self._search(time)

    def on_pause(self, time: float) -> Iterator[Event]:
        frames, evidence = self._tracker.speech.frames, self._evidence
        if frames - evidence.start >= MIN_FRAMES and frames > evidence.searched_until:
            yield from self._search(time)
        yield SpeechEnd(time=time, speaker=evidence.speaker, outcome=evidence.outcome)
        self._announced = None
        if evidence.speaker:  # whoever speaks next must win a name with their own speech
            self._evidence = _Evidence(frames, frames, last_named=evidence.last_named)

    def on_end(self, time: float) -> Iterator[Event]:
        """A verdict on the voice that spoke last, heard in one piece as /identify would hear it."""
        query = Query.of(self._test.scope.recognizer.engine, self._tracker.speech.recording())
        share = share_of_final(self._tracker.looks[self])
        decision = self._test.decide(query, share, self._evidence.last_named)
        outcome = outcome_of(decision, query.seconds)
        yield SpeakerVerdict(type="final", time=time, outcome=outcome, **decision.fields())

    def _search(self, time: float) -> Iterator[Event]:
        tracker, evidence = self._tracker, self._evidence
        most = FRAMES_TO_KEEP_A_NAME if evidence.speaker else FRAMES_TO_WIN_A_NAME
        speech = tracker.speech.latest(min(tracker.speech.frames - evidence.start, most))
        query = speech.query(self._test.scope.recognizer.engine)
        decision = self._test.decide(query, share_of_look(tracker.looks[self]), evidence.speaker)
        tracker.looks[self] = 0 if decision.speaker else tracker.looks[self] + 1
        enough = STRANGER_FRAMES_AFTER_A_NAME if self._announced else STRANGER_FRAMES
        sure = decision.speaker or evidence.speaker or tracker.phrase_frames >= enough
        evidence.searched_until = tracker.speech.frames
        evidence.speaker, evidence.outcome = decision.speaker, outcome_of(decision, query.seconds)
        evidence.last_named = decision.speaker or evidence.last_named
        is_news = not self._announced or id_of(self._announced.speaker) != id_of(decision.speaker)
        if sure and is_news:
            self._announced = decision
            yield SpeakerVerdict(
                type="speaker", time=time, outcome=evidence.outcome, **decision.fields()
            )
