"""Turns one stream's audio into events.

Each look at a stranger is another chance to name them wrongly. So a voice has the allowed false
match rate once, and spends it in shrinking shares over all its looks, however long it speaks.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from app.audio.decoding import RawDecoder
from app.audio.recording import MIN_SPEECH_SECONDS
from app.audio.selection import AudioLimits, Encoding
from app.engines.voiceprints import Query
from app.errors import AppError, Problem
from app.features.frames import FRAMES_PER_SECOND, SAMPLE_RATE
from app.services.answers import Candidate
from app.services.likeness import Likeness
from app.services.recognition import RecognitionService, Scope, Verdict
from app.services.stream.activity import Activity, Tick
from app.services.stream.events import Event, SpeakerVerdict, SpeechEnd, SpeechStart
from app.services.stream.speech import Speech
from app.services.stream.voices import STEP_SECONDS, WINDOW_SECONDS, Voices

END_PAUSE_FRAMES = 60
FIRST_LOOK_SECONDS = 0.9
LOOK_GROWTH = 1.4
MAX_LOOK_GAP_SECONDS = 2.0
EVIDENCE_SECONDS = 6.0
STRANGER_SECONDS = 2.5  # with less speech than this, no name only means "not yet"
MIN_WINDOW_SECONDS = 0.7
KEPT_AT_CHANGE_SECONDS = 0.75
FINAL_SHARE = 0.4
HALF_SPENT_LOOKS = 4


def share_of_look(number: int) -> float:
    """Of the allowed rate. All looks, counted from 0, and the final verdict add up to 1."""
    later = HALF_SPENT_LOOKS + number
    return (1 - FINAL_SHARE) * HALF_SPENT_LOOKS / (later * (later + 1))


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
        self._recognition = recognition
        self._scope = scope
        self._limits = limits
        self._top_k = top_k
        self._decoder = RawDecoder(encoding, sample_rate, limits)
        self._activity = Activity()
        self._voices = Voices(Likeness.beside(scope.recognizer, recognition.registry))
        self._num_samples = 0
        self._now = 0.0
        self._speaking = False
        self._last_spoken = 0  # frame
        self._begin_turn(Speech())
        recognition.prepare(scope)

    def feed(self, data: bytes) -> bool:
        """Take audio, and say whether there is now enough to `advance`."""
        samples = self._decoder.feed(data)
        self._num_samples += len(samples)
        self._activity.extend(samples)
        return self._activity.has_tick

    def advance(self) -> Iterator[Event]:
        while self._activity.has_tick:
            yield from self._hear(self._activity.next_tick())

    def finish(self) -> Iterator[Event]:
        """The last events, and a verdict on the voice that spoke last."""
        while len((tick := self._activity.next_tick()).speech):
            yield from self._hear(tick)
        self._now = round(self._num_samples / SAMPLE_RATE, 2)
        if self._speaking:
            yield from self._end_speech()
        if self._turn.seconds < MIN_SPEECH_SECONDS:
            raise AppError(
                Problem.NO_SPEECH,
                f"No speech was heard in {self._now:.1f} s of audio. Check the microphone, and "
                "that `encoding` and `sample_rate` describe the audio.",
            )
        verdict = self._search(self._turn, FINAL_SHARE, self._last_named)
        yield self._announcement("final", verdict)

    def _begin_turn(self, speech: Speech) -> None:
        self._turn = speech  # of the current voice, across pauses
        self._last_named: Candidate | None = None
        self._heard_until = self._phrase_start = 0.0
        self._begin_evidence(0.0)

    def _begin_evidence(self, start: float) -> None:
        """Like all seconds here, `start` counts the turn's speech."""
        self._evidence_start = self._looked_until = start
        self._speaker: Candidate | None = None
        self._announced = False

    def _hear(self, tick: Tick) -> Iterator[Event]:
        self._limits.check_seconds(tick.stop / FRAMES_PER_SECOND)
        self._now = tick.stop / FRAMES_PER_SECOND
        spoken = tick.start + np.flatnonzero(tick.speech)
        if not len(spoken):
            if self._speaking and tick.stop - self._last_spoken >= END_PAUSE_FRAMES:
                yield from self._end_speech()
            return
        if not self._speaking:
            self._speaking = True
            yield SpeechStart(time=spoken[0] / FRAMES_PER_SECOND)
        self._last_spoken = int(spoken[-1]) + 1
        self._turn.add(tick)

        seconds = self._turn.seconds
        if seconds >= max(
            self._heard_until + STEP_SECONDS, self._phrase_start + FIRST_LOOK_SECONDS
        ):
            self._follow_voice()
        looked = self._looked_until - self._evidence_start
        gap = min(looked * (LOOK_GROWTH - 1), MAX_LOOK_GAP_SECONDS)
        seconds = self._turn.seconds
        if seconds >= max(self._looked_until + gap, self._phrase_start + FIRST_LOOK_SECONDS):
            yield from self._look()

    def _follow_voice(self) -> None:
        phrase_seconds = self._turn.seconds - self._phrase_start
        window = self._turn.latest(min(phrase_seconds, WINDOW_SECONDS))
        if self._voices.changes_at(window.recording()):
            whole = phrase_seconds <= WINDOW_SECONDS
            self._begin_turn(window if whole else window.latest(KEPT_AT_CHANGE_SECONDS))
        self._heard_until = self._turn.seconds

    def _look(self) -> Iterator[Event]:
        self._looked_until = self._turn.seconds
        seconds = self._turn.seconds - self._evidence_start
        evidence = self._turn.latest(min(seconds, EVIDENCE_SECONDS))
        verdict = self._search(evidence, share_of_look(self._voices.looks), self._speaker)
        self._voices.looks = 0 if verdict.speaker else self._voices.looks + 1
        changed = _id(verdict.speaker) != _id(self._speaker)
        self._speaker = verdict.speaker
        self._last_named = verdict.speaker or self._last_named
        if changed or (not self._announced and seconds >= STRANGER_SECONDS):
            self._announced = True
            yield self._announcement("speaker", verdict)

    def _end_speech(self) -> Iterator[Event]:
        if (
            self._turn.seconds - self._phrase_start >= MIN_WINDOW_SECONDS
            and self._heard_until <= self._phrase_start
        ):
            self._follow_voice()
        if self._turn.seconds - self._evidence_start >= MIN_SPEECH_SECONDS:
            yield from self._look()
        yield SpeechEnd(time=self._last_spoken / FRAMES_PER_SECOND, speaker=self._speaker)
        self._speaking = self._announced = False
        self._phrase_start = self._turn.seconds
        if self._speaker:  # whoever speaks next must earn the name with their own speech
            self._begin_evidence(self._turn.seconds)

    def _search(self, speech: Speech, share: float, holder: Candidate | None) -> Verdict:
        """A new name gets a share of the allowed rate. Keeping one is no new risk, and gets all."""
        query = Query(self._scope.recognizer.engine, speech.recording())
        verdict = self._recognition.search(self._scope, query, self._top_k)
        best = verdict.speaker
        # Šidák's form of the share leaves a rate of 1 as it is.
        allowed = 1 - (1 - self._scope.max_false_match_rate) ** share
        if best and best.id != _id(holder) and best.false_match_rate > allowed:
            return replace(verdict, speaker=None)
        return verdict

    def _announcement(self, kind: str, verdict: Verdict) -> SpeakerVerdict:
        return SpeakerVerdict.model_validate({"type": kind, "time": self._now, **vars(verdict)})


def _id(speaker: Candidate | None) -> str | None:
    return speaker.id if speaker else None
