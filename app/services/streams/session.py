"""Turns one stream's audio into events."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from app.audio.decoding import RawDecoder
from app.audio.recording import MIN_SPEECH_SECONDS
from app.audio.selection import AudioLimits, Encoding
from app.errors import AppError, Problem
from app.features.frames import FRAMES_PER_SECOND
from app.scoring.similarity import Similarity
from app.services.recognition.service import Decision, RecognitionService, Scope
from app.services.streams.buffer import SpeechBuffer
from app.services.streams.sequential import FINAL_SHARE, SequentialTest, id_of, share_of_search
from app.services.streams.tracking import STEP_FRAMES, WINDOW_FRAMES, VoiceTracker
from app.services.streams.vad import Block, StreamingVad
from voiceid.answers import Candidate, Event, SpeakerVerdict, SpeechEnd, SpeechStart

END_PAUSE_FRAMES = 60
# The rest count frames of speech.
MIN_FRAMES = round(MIN_SPEECH_SECONDS * FRAMES_PER_SECOND)
MIN_WINDOW_FRAMES = 70
FIRST_SEARCH_FRAMES = 90
SEARCH_GAP_GROWTH = 0.3
MAX_SEARCH_GAP_FRAMES = 150
FRAMES_TO_WIN_A_NAME = 700
FRAMES_TO_KEEP_A_NAME = 400
STRANGER_FRAMES = 200  # with less, no name only means "not yet"
STRANGER_FRAMES_AFTER_A_NAME = 120  # a stale name is worse than none
KEPT_AT_CHANGE_FRAMES = 75


@dataclass
class TurnState:
    """One voice, across its pauses. Positions count the frames of its speech."""

    speech: SpeechBuffer = field(default_factory=SpeechBuffer)
    phrase_start: int = 0
    evidence_start: int = 0
    tracked_until: int = 0
    searched_until: int = 0
    speaker: Candidate | None = None
    last_named: Candidate | None = None

    @property
    def phrase_frames(self) -> int:
        return self.speech.frames - self.phrase_start

    @property
    def evidence_frames(self) -> int:
        return self.speech.frames - self.evidence_start

    @property
    def tracking_is_due(self) -> bool:
        fresh = self.speech.frames - self.tracked_until
        return self.phrase_frames >= FIRST_SEARCH_FRAMES and fresh >= STEP_FRAMES

    @property
    def search_is_due(self) -> bool:
        gap = min(SEARCH_GAP_GROWTH * self.evidence_frames, MAX_SEARCH_GAP_FRAMES)
        fresh = self.speech.frames - self.searched_until
        return self.phrase_frames >= FIRST_SEARCH_FRAMES and fresh >= gap

    def evidence(self) -> SpeechBuffer:
        most = FRAMES_TO_KEEP_A_NAME if self.speaker else FRAMES_TO_WIN_A_NAME
        return self.speech.latest(min(self.evidence_frames, most))

    def pause(self) -> None:
        """Whoever speaks after a named person must win a name with their own speech."""
        self.phrase_start = self.speech.frames
        if self.speaker:
            self.evidence_start = self.searched_until = self.speech.frames
            self.speaker = None


class StreamSession:
    """`feed` is quick. `advance` and `finish` do the work, on one thread at a time."""

    def __init__(
        self,
        recognition: RecognitionService,
        scope: Scope,
        limits: AudioLimits,
        *,
        encoding: Encoding,
        sample_rate: int,
        top_k: int,
    ) -> None:
        self.engine_name = scope.recognizer.engine.name
        self._limits = limits
        self._decoder = RawDecoder(encoding, sample_rate, limits)
        self._vad = StreamingVad()
        similarity = Similarity.for_recognizer(scope.recognizer, recognition.registry)
        self._tracker = VoiceTracker(similarity)
        self._test = SequentialTest(recognition, scope, top_k)
        self._turn = TurnState()
        self._speaking = False
        self._spoken_until = 0  # in frames of the stream
        self._announced: Decision | None = None  # in this utterance
        recognition.prepare(scope)

    def feed(self, data: bytes) -> bool:
        """Take audio, and say whether there is now enough to `advance`."""
        self._vad.extend(self._decoder.feed(data))
        return self._vad.has_block

    def advance(self) -> Iterator[Event]:
        while self._vad.has_block:
            yield from self._process(self._vad.next_block())

    def finish(self) -> Iterator[Event]:
        """The last events, and a verdict on the voice that spoke last."""
        while len((block := self._vad.next_block()).speech):
            yield from self._process(block)
        if self._speaking:
            yield from self._end_speech()
        turn = self._turn
        if turn.speech.frames < MIN_FRAMES:
            raise AppError(
                Problem.NO_SPEECH,
                f"No speech was heard in {block.stop / FRAMES_PER_SECOND:.1f} s of audio. "
                "Check the microphone, and that `encoding` and `sample_rate` describe the audio.",
            )
        decision = self._test.decide(turn.speech, FINAL_SHARE, turn.last_named)
        yield SpeakerVerdict(type="final", time=block.stop / FRAMES_PER_SECOND, **vars(decision))

    def _process(self, block: Block) -> Iterator[Event]:
        self._limits.check_seconds(block.stop / FRAMES_PER_SECOND)
        if not block.speech_frames:
            if self._speaking and block.stop - self._spoken_until >= END_PAUSE_FRAMES:
                yield from self._end_speech()
            return
        speech_frames = (block.start + np.flatnonzero(block.speech)).tolist()
        if not self._speaking:
            yield SpeechStart(time=speech_frames[0] / FRAMES_PER_SECOND)
        self._speaking, self._spoken_until = True, speech_frames[-1] + 1
        self._turn.speech.add(block)
        if self._turn.tracking_is_due:
            self._track_voice()
        if self._turn.search_is_due:
            yield from self._search()

    def _end_speech(self) -> Iterator[Event]:
        if MIN_WINDOW_FRAMES <= self._turn.phrase_frames < FIRST_SEARCH_FRAMES:
            self._track_voice()
        if self._turn.evidence_frames >= MIN_FRAMES:
            yield from self._search()
        yield SpeechEnd(time=self._time, speaker=self._turn.speaker)
        self._turn.pause()
        self._speaking, self._announced = False, None

    def _track_voice(self) -> None:
        phrase_frames = self._turn.phrase_frames
        window = self._turn.speech.latest(min(phrase_frames, WINDOW_FRAMES))
        if self._tracker.changes_at(window.recording()):
            after_pause = self._turn.tracked_until <= self._turn.phrase_start
            self._turn = TurnState(window if after_pause else window.latest(KEPT_AT_CHANGE_FRAMES))
        self._turn.tracked_until = self._turn.speech.frames

    def _search(self) -> Iterator[Event]:
        turn, tracker = self._turn, self._tracker
        share = share_of_search(tracker.searches)
        decision = self._test.decide(turn.evidence(), share, turn.speaker)
        tracker.searches = 0 if decision.speaker else tracker.searches + 1
        enough = STRANGER_FRAMES_AFTER_A_NAME if self._announced else STRANGER_FRAMES
        sure = decision.speaker or turn.speaker or turn.phrase_frames >= enough
        turn.searched_until = turn.speech.frames
        turn.speaker, turn.last_named = decision.speaker, decision.speaker or turn.last_named
        is_news = not self._announced or id_of(self._announced.speaker) != id_of(decision.speaker)
        if sure and is_news:
            self._announced = decision
            yield SpeakerVerdict(type="speaker", time=self._time, **vars(decision))

    @property
    def _time(self) -> float:
        return self._spoken_until / FRAMES_PER_SECOND
