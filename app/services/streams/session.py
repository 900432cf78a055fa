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
from app.services.streams.activity import Activity, Tick
from app.services.streams.naming import FINAL_SHARE, Namer, id_of, share_of_look
from app.services.streams.speech import Speech
from app.services.streams.voices import STEP_FRAMES, WINDOW_FRAMES, Voices
from voiceid.answers import Candidate, Event, SpeakerVerdict, SpeechEnd, SpeechStart

END_PAUSE_FRAMES = 60
# The rest count frames of speech.
MIN_FRAMES = round(MIN_SPEECH_SECONDS * FRAMES_PER_SECOND)
MIN_WINDOW_FRAMES = 70
FIRST_LOOK_FRAMES = 90
LOOK_GROWTH = 0.3
MAX_LOOK_GAP_FRAMES = 150
FRAMES_TO_WIN_A_NAME = 700
FRAMES_TO_KEEP_A_NAME = 400
STRANGER_FRAMES = 200  # with less, no name only means "not yet"
STRANGER_FRAMES_AFTER_A_NAME = 120  # a stale name is worse than none
KEPT_AT_CHANGE_FRAMES = 75


@dataclass
class Turn:
    """One voice, across its pauses. Positions count the frames of its speech."""

    speech: Speech = field(default_factory=Speech)
    phrase_start: int = 0
    evidence_start: int = 0
    followed_until: int = 0
    looked_until: int = 0
    speaker: Candidate | None = None
    last_named: Candidate | None = None

    @property
    def phrase_frames(self) -> int:
        return self.speech.frames - self.phrase_start

    @property
    def evidence_frames(self) -> int:
        return self.speech.frames - self.evidence_start

    @property
    def due_to_follow(self) -> bool:
        fresh = self.speech.frames - self.followed_until
        return self.phrase_frames >= FIRST_LOOK_FRAMES and fresh >= STEP_FRAMES

    @property
    def due_for_a_look(self) -> bool:
        gap = min(LOOK_GROWTH * self.evidence_frames, MAX_LOOK_GAP_FRAMES)
        fresh = self.speech.frames - self.looked_until
        return self.phrase_frames >= FIRST_LOOK_FRAMES and fresh >= gap

    def evidence(self) -> Speech:
        most = FRAMES_TO_KEEP_A_NAME if self.speaker else FRAMES_TO_WIN_A_NAME
        return self.speech.latest(min(self.evidence_frames, most))

    def pause(self) -> None:
        """Whoever speaks after a named person must win a name with their own speech."""
        self.phrase_start = self.speech.frames
        if self.speaker:
            self.evidence_start = self.looked_until = self.speech.frames
            self.speaker = None


class Session:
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
        self._activity = Activity()
        self._voices = Voices(Similarity.for_recognizer(scope.recognizer, recognition.registry))
        self._namer = Namer(recognition, scope, top_k)
        self._turn = Turn()
        self._speaking = False
        self._spoken_until = 0  # in frames of the stream
        self._told: Decision | None = None  # in this utterance
        recognition.prepare(scope)

    def feed(self, data: bytes) -> bool:
        """Take audio, and say whether there is now enough to `advance`."""
        self._activity.extend(self._decoder.feed(data))
        return self._activity.has_tick

    def advance(self) -> Iterator[Event]:
        while self._activity.has_tick:
            yield from self._hear(self._activity.next_tick())

    def finish(self) -> Iterator[Event]:
        """The last events, and a verdict on the voice that spoke last."""
        while len((tick := self._activity.next_tick()).speech):
            yield from self._hear(tick)
        if self._speaking:
            yield from self._end_speech()
        turn = self._turn
        if turn.speech.frames < MIN_FRAMES:
            raise AppError(
                Problem.NO_SPEECH,
                f"No speech was heard in {tick.stop / FRAMES_PER_SECOND:.1f} s of audio. Check the "
                "microphone, and that `encoding` and `sample_rate` describe the audio.",
            )
        verdict = self._namer.verdict(turn.speech, FINAL_SHARE, turn.last_named)
        yield SpeakerVerdict(type="final", time=tick.stop / FRAMES_PER_SECOND, **vars(verdict))

    def _hear(self, tick: Tick) -> Iterator[Event]:
        self._limits.check_seconds(tick.stop / FRAMES_PER_SECOND)
        if not tick.spoken:
            if self._speaking and tick.stop - self._spoken_until >= END_PAUSE_FRAMES:
                yield from self._end_speech()
            return
        spoken = (tick.start + np.flatnonzero(tick.speech)).tolist()
        if not self._speaking:
            yield SpeechStart(time=spoken[0] / FRAMES_PER_SECOND)
        self._speaking, self._spoken_until = True, spoken[-1] + 1
        self._turn.speech.add(tick)
        if self._turn.due_to_follow:
            self._follow_voice()
        if self._turn.due_for_a_look:
            yield from self._look()

    def _end_speech(self) -> Iterator[Event]:
        if MIN_WINDOW_FRAMES <= self._turn.phrase_frames < FIRST_LOOK_FRAMES:
            self._follow_voice()
        if self._turn.evidence_frames >= MIN_FRAMES:
            yield from self._look()
        yield SpeechEnd(time=self._time, speaker=self._turn.speaker)
        self._turn.pause()
        self._speaking, self._told = False, None

    def _follow_voice(self) -> None:
        phrase_frames = self._turn.phrase_frames
        window = self._turn.speech.latest(min(phrase_frames, WINDOW_FRAMES))
        if self._voices.changes_at(window.recording()):
            after_pause = self._turn.followed_until <= self._turn.phrase_start
            self._turn = Turn(window if after_pause else window.latest(KEPT_AT_CHANGE_FRAMES))
        self._turn.followed_until = self._turn.speech.frames

    def _look(self) -> Iterator[Event]:
        turn, voices = self._turn, self._voices
        verdict = self._namer.verdict(turn.evidence(), share_of_look(voices.looks), turn.speaker)
        voices.looks = 0 if verdict.speaker else voices.looks + 1
        enough = STRANGER_FRAMES_AFTER_A_NAME if self._told else STRANGER_FRAMES
        sure = verdict.speaker or turn.speaker or turn.phrase_frames >= enough
        turn.looked_until = turn.speech.frames
        turn.speaker, turn.last_named = verdict.speaker, verdict.speaker or turn.last_named
        if sure and (not self._told or id_of(self._told.speaker) != id_of(verdict.speaker)):
            self._told = verdict
            yield SpeakerVerdict(type="speaker", time=self._time, **vars(verdict))

    @property
    def _time(self) -> float:
        return self._spoken_until / FRAMES_PER_SECOND
