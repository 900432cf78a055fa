"""Turns one stream's audio into events."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from app.audio.decoding import RawDecoder
from app.audio.recording import MIN_SPEECH_SECONDS
from app.audio.selection import AudioLimits
from app.errors import AppError, Problem
from app.features.frames import FRAMES_PER_SECOND
from app.services.streams.tracking import FIRST_WINDOW_FRAMES, VoiceTracker
from app.services.streams.vad import Block, StreamingVad
from voiceid.answers import Event, SpeechStart

END_PAUSE_FRAMES = 60
MIN_WINDOW_FRAMES = 70  # of speech, in a phrase that is too short for a usual first window


class Listener(Protocol):
    """Draws conclusions from what the session's `VoiceTracker` holds. Times are in seconds."""

    def on_window(self, time: float, *, changed: bool) -> Iterator[Event]:
        """The latest speech was embedded, and is of another voice than before if `changed`."""

    def on_pause(self, time: float) -> Iterator[Event]: ...

    def on_end(self, time: float) -> Iterator[Event]: ...


class StreamSession:
    """`feed` is quick. `advance` and `finish` do the work, on one thread at a time."""

    def __init__(
        self,
        decoder: RawDecoder,
        limits: AudioLimits,
        vad: StreamingVad,
        tracker: VoiceTracker,
        listeners: Sequence[Listener],
        step_frames: int,
    ) -> None:
        self._decoder = decoder
        self._limits = limits
        self._tracker = tracker
        self._listeners = listeners
        self._step_frames = step_frames
        self._vad = vad
        self._speaking = False
        self._spoken_until = 0  # in frames of the stream

    def feed(self, data: bytes) -> bool:
        """Take audio, and say whether there is now enough to `advance`."""
        self._vad.extend(self._decoder.feed(data))
        return self._vad.has_block

    def advance(self) -> Iterator[Event]:
        while self._vad.has_block:
            yield from self._process(self._vad.next_block())

    def finish(self) -> Iterator[Event]:
        while len((block := self._vad.next_block()).speech):
            yield from self._process(block)
        if self._speaking:
            yield from self._pause()
        seconds = block.stop / FRAMES_PER_SECOND
        if self._tracker.speech.frames < MIN_SPEECH_SECONDS * FRAMES_PER_SECOND:
            raise AppError(
                Problem.NO_SPEECH,
                f"No speech was heard in {seconds:.1f} s of audio. "
                "Check the microphone, and that `encoding` and `sample_rate` describe the audio.",
            )
        for listener in self._listeners:
            yield from listener.on_end(seconds)

    def _process(self, block: Block) -> Iterator[Event]:
        self._limits.check_seconds(block.stop / FRAMES_PER_SECOND)
        if not block.speech_frames:
            if self._speaking and block.stop - self._spoken_until >= END_PAUSE_FRAMES:
                yield from self._pause()
            return
        speech_frames = (block.start + np.flatnonzero(block.speech)).tolist()
        if not self._speaking:
            yield SpeechStart(time=speech_frames[0] / FRAMES_PER_SECOND)
        self._speaking, self._spoken_until = True, speech_frames[-1] + 1
        self._tracker.speech.add(block)
        if self._tracker.is_due(self._step_frames):
            yield from self._track()

    def _track(self) -> Iterator[Event]:
        changed = self._tracker.track()
        for listener in self._listeners:
            yield from listener.on_window(self._spoken_until / FRAMES_PER_SECOND, changed=changed)

    def _pause(self) -> Iterator[Event]:
        if MIN_WINDOW_FRAMES <= self._tracker.phrase_frames < FIRST_WINDOW_FRAMES:
            yield from self._track()
        for listener in self._listeners:
            yield from listener.on_pause(self._spoken_until / FRAMES_PER_SECOND)
        self._tracker.pause()
        self._speaking = False
