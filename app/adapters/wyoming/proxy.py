"""Passes Wyoming events to and fro, and holds a transcript until its speaker is known."""

import asyncio
import io
import wave
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import httpx2
from wyoming.audio import AudioChunk, AudioChunkConverter
from wyoming.client import AsyncClient
from wyoming.error import Error
from wyoming.event import Event
from wyoming.server import AsyncEventHandler

import voiceid
from app.adapters.wyoming.enrolling import Enrolling
from app.adapters.wyoming.template import Template
from voiceid.answers import Candidate

RATE, WIDTH = 16_000, 2
MAX_COMMAND_BYTES = 60 * RATE * WIDTH
CONNECT_SECONDS = 3  # Home Assistant waits 5 s for `info`
WEBHOOK_SECONDS = 2
# These would reach Home Assistant before the speaker is known.
PARTIAL_TRANSCRIPTS = {"transcript-start", "transcript-chunk", "transcript-stop"}
ADVERTISED = {
    "prefers_auto_gain_enabled": False,  # both change how a voice sounds
    "prefers_noise_reduction_enabled": False,
    "supports_transcript_streaming": False,
}
# What the wyoming package raises for a peer that is gone, or speaks something else.
FAULTS = (OSError, EOFError, LookupError, TypeError, ValueError, AttributeError)


@dataclass
class Proxy:
    """What all connections share."""

    upstream: str
    client: voiceid.AsyncClient
    say: Callable[[str], None]
    template: Template = field(default_factory=Template)
    known_only: bool = False
    webhook: str | None = None
    max_false_match_rate: float | None = None
    timeout: float = 2
    enrolling: Enrolling | None = None
    http: httpx2.AsyncClient = field(default_factory=lambda: httpx2.AsyncClient(trust_env=False))

    async def identify(self, wav: bytes) -> Candidate | None:
        """A command that voiceid cannot name in time has no name."""
        try:
            async with asyncio.timeout(self.timeout):
                if self.enrolling and not self.enrolling.is_done:
                    await asyncio.shield(self.enrolling.take(wav))
                    return None
                rate = self.max_false_match_rate
                answer = await self.client.identify(wav, focus=True, max_false_match_rate=rate)
                return answer.speaker
        except TimeoutError:
            self.say(f"voiceid did not answer within {self.timeout:g} s.")
        except voiceid.VoiceIdError as error:
            self.say(f"voiceid could not name the speaker: {error.detail}")
        return None

    async def answer(self, transcript: Event, speaker: Candidate | None) -> Event:
        if self.known_only and not speaker:
            return Error("The speaker is not known.", "unknown-speaker").event()
        name, text = speaker.name if speaker else None, transcript.data["text"].strip()
        if self.webhook:
            rate = speaker.false_match_rate if speaker else None
            await self._notify(self.webhook, {"name": name, "false_match_rate": rate, "text": text})
        filled = self.template.fill(name, text) if text else text
        return Event(transcript.type, transcript.data | {"text": filled})

    async def _notify(self, url: str, message: dict[str, object]) -> None:
        try:
            async with asyncio.timeout(WEBHOOK_SECONDS):
                (await self.http.post(url, json=message)).raise_for_status()
        except (TimeoutError, httpx2.HTTPError) as error:
            self.say(f"The webhook failed: {type(error).__name__}.")  # its URL is a secret


class Connection(AsyncEventHandler):
    """One of Home Assistant's, with its own connection upstream."""

    def __init__(self, proxy: Proxy, reader: asyncio.StreamReader, writer: asyncio.StreamWriter):
        super().__init__(reader, writer)
        self._proxy = proxy
        self._upstream = AsyncClient.from_uri(proxy.upstream, CONNECT_SECONDS)
        self._relay: asyncio.Task[None] | None = None
        self._converter = AudioChunkConverter(RATE, WIDTH, channels=1)
        self._audio = bytearray()
        self._naming: asyncio.Task[Candidate | None] | None = None

    async def run(self) -> None:
        with suppress(*FAULTS):
            await super().run()

    async def handle_event(self, event: Event) -> bool:
        if event.type == "audio-start":
            self._audio, self._naming = bytearray(), None
        elif event.type == "audio-chunk" and len(self._audio) < MAX_COMMAND_BYTES:
            self._audio += self._converter.convert(AudioChunk.from_event(event)).audio
        elif event.type == "audio-stop":
            self._start_naming()
        try:
            if not self._relay:
                await self._upstream.connect()
                self._relay = asyncio.create_task(self._relay_answers())
            await self._upstream.write_event(event)
        except OSError:
            if not self._relay:  # which would meet the same fault, and tell it
                await self._tell_of_upstream()
        return self._relay is not None

    async def disconnect(self) -> None:
        if self._relay:
            self._relay.cancel()
        with suppress(OSError):
            await self._upstream.disconnect()

    def _start_naming(self) -> asyncio.Task[Candidate | None]:
        if not self._naming:
            file = io.BytesIO()
            with wave.open(file, "wb") as wav:
                wav.setparams((1, WIDTH, RATE, 0, "NONE", ""))
                wav.writeframes(self._audio)
            self._naming = asyncio.create_task(self._proxy.identify(file.getvalue()))
        return self._naming

    async def _relay_answers(self) -> None:
        """The upstream may end a command itself, before `audio-stop`."""
        event = last = None
        with suppress(*FAULTS):
            while event := await self._upstream.read_event():
                if event.type == "transcript":
                    event = await self._proxy.answer(event, await self._start_naming())
                elif event.type == "info":
                    programs = [program | ADVERTISED for program in event.data.get("asr", [])]
                    event = Event(event.type, {"asr": programs})
                if event.type not in PARTIAL_TRANSCRIPTS:
                    await self.write_event(last := event)
        if not last or last.type not in {"transcript", "error"}:
            await self._tell_of_upstream()
        # Closing now could reset the connection under an answer that has not been read.
        with suppress(OSError):
            self.writer.write_eof()

    async def _tell_of_upstream(self) -> None:
        message = "The speech-to-text server cannot be reached, or has hung up."
        self._proxy.say(message)
        with suppress(OSError):
            await self.write_event(Error(message, "upstream-failed").event())
