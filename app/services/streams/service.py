"""Serves live streams over any transport: admission, idle timeouts and back-pressure."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Protocol

from app.audio.decoding import RawDecoder
from app.audio.selection import AudioLimits, Encoding
from app.errors import AppError, Problem
from app.scoring.similarity import Similarity
from app.services.keys.access import Caller, Role
from app.services.keys.rate_limits import RateLimits
from app.services.recognition.service import RecognitionService, Scope
from app.services.streams.calls import CallService
from app.services.streams.naming import Naming
from app.services.streams.sequential import SequentialTest
from app.services.streams.session import Listener, StreamSession
from app.services.streams.tracking import VoiceTracker
from app.services.streams.vad import BLOCK_FRAMES, StreamingVad
from app.services.streams.verdicts import Verdicts
from app.services.validation import DEFAULT_COLLECTION
from app.services.work import ConcurrencyLimit, WorkQueue
from voiceid.answers import Call, Event, Ready

OPENING_SECONDS = 10
# Of speech, from one window to the next. A call needs a verdict, and not each word's speaker.
STEP_FRAMES, CALL_STEP_FRAMES = 50, 100
PIECE_BYTES = 16_000  # a long message is worked on in steps, so that other requests can pass


@dataclass(frozen=True)
class StreamOptions:
    encoding: Encoding
    sample_rate: int
    collection: str = DEFAULT_COLLECTION
    among: Sequence[str] | None = None
    engine: str | None = None
    max_false_match_rate: float | None = None
    top_k: int = 5
    claim: str | None = None
    watchlist: str | None = None
    call_id: str | None = None  # for a call whose verdicts are stored, and not sent


class Transport(Protocol):
    """One client's connection, in some wire format. Whatever it raises ends the stream."""

    async def open(self) -> StreamOptions:
        """Wait for the client to say what it wants."""

    def authenticate(self) -> Caller:
        """Say who the client is. It is called on a thread, so it may read the database."""

    async def receive(self) -> bytes | None:
        """The next audio, or None when the client asks for the final verdict."""

    async def send(self, event: Event) -> None: ...


@dataclass(frozen=True)
class StreamService:
    recognition: RecognitionService
    calls: CallService
    rate_limits: RateLimits
    queue: WorkQueue
    limits: AudioLimits
    open_streams: ConcurrencyLimit
    idle_seconds: float

    async def serve(self, transport: Transport) -> None:
        """Run one stream to its final event. A refusal is raised, for the transport to word.

        Audio is asked for only once the last is dealt with, which holds a fast client back.
        """
        with self.open_streams.slot():
            async with _idle_at(_from_now(min(OPENING_SECONDS, self.idle_seconds))):
                options = await transport.open()
            session, opening = await self.queue.run(self._start, transport, options)
            await self._send(transport, opening)
            deadline = _from_now(self.idle_seconds)
            while True:
                async with _idle_at(deadline):
                    audio = await transport.receive()
                if audio is None:
                    return await self._step(transport, session.finish)
                for start in range(0, len(audio), PIECE_BYTES):
                    if session.feed(audio[start : start + PIECE_BYTES]):
                        await self._step(transport, session.advance)
                        deadline = _from_now(self.idle_seconds)  # so a trickle counts as idle

    def _start(
        self, transport: Transport, options: StreamOptions
    ) -> tuple[StreamSession, list[Event]]:
        self.rate_limits.count(caller := _authorized(transport))
        scope = self.recognition.scope(
            caller,
            collection=options.collection,
            among=options.among,
            engine=options.engine,
            max_false_match_rate=options.max_false_match_rate,
        )
        decoder = RawDecoder(options.encoding, options.sample_rate, self.limits)
        self.recognition.prepare(scope)
        tracker = VoiceTracker(
            Similarity.for_recognizer(scope.recognizer, self.recognition.registry)
        )
        opening: list[Event] = [Ready(engine=scope.recognizer.engine.name)]
        listeners: list[Listener] = []
        if options.claim or options.watchlist or options.call_id:
            listeners.append(verdicts := self._verdicts(caller, scope, options, tracker))
            opening += verdicts.on_start()
        if options.call_id:
            vad, step_frames = StreamingVad(2 * BLOCK_FRAMES), CALL_STEP_FRAMES
        else:
            vad, step_frames = StreamingVad(), STEP_FRAMES
            listeners.append(
                Naming(SequentialTest(self.recognition, scope, options.top_k), tracker)
            )
        return StreamSession(decoder, self.limits, vad, tracker, listeners, step_frames), opening

    def _verdicts(
        self, caller: Caller, scope: Scope, options: StreamOptions, tracker: VoiceTracker
    ) -> Verdicts:
        recognition, claim, watchlist = self.recognition, None, None
        if options.claim:
            name = recognition.validator.name(options.claim)
            claim = SequentialTest(recognition, replace(scope, among=[name]))
        if options.watchlist:
            listed = recognition.scope(caller, collection=options.watchlist, engine=options.engine)
            recognition.prepare(listed)
            watchlist = SequentialTest(recognition, listed)

        def store(call: Call) -> None:
            if options.call_id:
                self.calls.save(options.call_id, scope.collection, call)

        return Verdicts(caller, claim, watchlist, tracker, store)

    async def _step(self, transport: Transport, work: Callable[[], Iterable[Event]]) -> None:
        events: list[Event] = []

        def job() -> None:
            _authorized(transport)  # the key may have been revoked since the last step
            events.extend(work())

        try:
            await self.queue.resume(job)
        finally:  # what came before a failure is told too, however the audio was cut
            await self._send(transport, events)

    async def _send(self, transport: Transport, events: Iterable[Event]) -> None:
        for event in events:
            async with _idle_at(_from_now(self.idle_seconds)):
                await transport.send(event)


def _authorized(transport: Transport) -> Caller:
    caller = transport.authenticate()
    caller.require_role(Role.IDENTIFY)
    return caller


def _from_now(seconds: float) -> float:
    return asyncio.get_running_loop().time() + seconds


@asynccontextmanager
async def _idle_at(deadline: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout_at(deadline):
            yield
    except TimeoutError:
        raise AppError(
            Problem.STREAM_IDLE,
            "Too little was sent or read for too long (VOICEID_STREAM_IDLE_SECONDS). "
            "Keep sending audio, silence included, or open a new stream.",
        ) from None
