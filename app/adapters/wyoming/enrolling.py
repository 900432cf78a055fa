"""Takes a person's next few commands as their samples."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

import voiceid
from voiceid.answers import Speaker

ENOUGH_SECONDS = 12  # of speech
MIN_COMMANDS = 3


@dataclass
class Enrolling:
    client: voiceid.AsyncClient
    name: str
    consent: str | None
    say: Callable[[str], None]
    is_done: bool = False
    _seconds: float = 0
    _commands: int = 0
    _waiting: list[bytes] = field(default_factory=list)  # too short to enroll with, so far
    _lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def take(self, wav: bytes) -> None:
        async with self._lock:
            clips = [*self._waiting, wav]
            try:
                speaker = await self._send(clips)
            except voiceid.VoiceIdError as error:
                if error.code == "too_little_speech" and "file" not in error.problem:
                    self._waiting = clips
                    return self.say("Heard that. Say another command, a long one.")
                return self.say(f"That command was not used: {error.detail}")
            self._waiting, self._commands = [], self._commands + len(clips)
            return self._report(speaker, len(clips))

    async def _send(self, clips: list[bytes]) -> Speaker:
        try:
            return await self.client.enroll(self.name, *clips, consent=self.consent)
        except voiceid.VoiceIdError as error:
            if error.code != "name_taken":
                raise
            return await self.client.add_samples(error.problem["id"], *clips, consent=self.consent)

    def _report(self, speaker: Speaker, count: int) -> None:
        new = {sample.id: sample.speech_seconds for sample in speaker.samples[-count:]}
        self._seconds += sum(new.values())
        for advice in speaker.advice:
            if advice.sample_id in new or advice.code == "already_enrolled":
                self.say(advice.message)
        self.is_done = self._seconds >= ENOUGH_SECONDS and self._commands >= MIN_COMMANDS
        heard = f"{self.name}: {self._seconds:.0f} of {ENOUGH_SECONDS} s of speech."
        self.say(f"{heard} {'Enrolled.' if self.is_done else 'Say another command.'}")
