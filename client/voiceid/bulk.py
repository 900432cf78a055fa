"""Enrolls a person from many files, in as few requests as the service takes, past any bad file."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Unpack

from voiceid.answers import Speaker
from voiceid.client import Client
from voiceid.errors import VoiceIdError
from voiceid.options import EnrollOptions

BATCH_FILES = 25
BATCH_BYTES = 64 * 2**20
ENGINE_CODES = {"unknown_engine", "engine_not_installed", "invalid_model"}


@dataclass(frozen=True)
class Refusal:
    files: Sequence[Path]
    error: VoiceIdError


@dataclass
class Outcome:
    name: str
    speaker: Speaker | None = None
    samples_before: int = 0
    refusals: list[Refusal] = field(default_factory=list)

    @property
    def status(self) -> Literal["enrolled", "extended", "unchanged", "refused"]:
        if self.speaker is None:
            return "refused"
        if not self.samples_before:
            return "enrolled"
        return "extended" if len(self.speaker.samples) > self.samples_before else "unchanged"


def is_about_input(error: VoiceIdError) -> bool:
    """Whether the refusal is of one name or file, and says nothing about the next."""
    return error.status in {409, 413, 422} and error.code not in ENGINE_CODES


def enroll_files(
    client: Client,
    name: str,
    files: Sequence[Path],
    *,
    skip_complete: bool = False,
    **options: Unpack[EnrollOptions],
) -> Outcome:
    """Enroll the person, or add to them. `metadata` is only for a new speaker.

    With `skip_complete`, a person who seems to have all the files is left alone.
    """
    outcome = Outcome(name)
    try:
        outcome.speaker = client.find_speaker(name)
    except VoiceIdError as error:
        if is_about_input(error):
            return Outcome(name, refusals=[Refusal(files, error)])
        if error.code != "collection_not_found":
            raise
    if outcome.speaker:
        outcome.samples_before = len(outcome.speaker.samples)
        if skip_complete and _has_all(outcome.speaker, files):
            return outcome

    batches = deque(_batches(files))
    while batches:
        batch = batches.popleft()
        try:
            outcome.speaker = _send(client, outcome, batch, options)
        except VoiceIdError as error:
            if not is_about_input(error):
                raise
            outcome.refusals += _narrow_down(batch, error, batches)
    return outcome


def _narrow_down(
    batch: list[Path], error: VoiceIdError, batches: deque[list[Path]]
) -> list[Refusal]:
    """Put what may yet be accepted back among the batches."""
    if len(batch) == 1:
        while batches and error.code == "too_many_samples":
            batch += batches.popleft()
        return [Refusal(batch, error)]
    if error.status == 422 and (index := error.problem.get("file")) is not None:
        # The rest stay together, since each alone may be too short to enroll.
        batches.appendleft(batch[:index] + batch[index + 1 :])
        return [Refusal([batch[index]], error)]
    middle = len(batch) // 2  # halving finds the size that the limits allow
    batches.extendleft([batch[middle:], batch[:middle]])
    return []


def _has_all(speaker: Speaker, files: Sequence[Path]) -> bool:
    """Whether there is a sample for each file, and no file came or changed after the last one."""
    enrolled = max(sample.created_at for sample in speaker.samples).timestamp()
    # A file that is copied or moved in may keep its mtime, but not its ctime.
    times = (max(status.st_mtime, status.st_ctime) for status in map(Path.stat, files))
    return len(speaker.samples) >= len(files) and all(time <= enrolled for time in times)


def _send(client: Client, outcome: Outcome, batch: list[Path], options: EnrollOptions) -> Speaker:
    before = outcome.speaker
    if before is None:
        return client.enroll(outcome.name, *batch, **options)
    after = client.add_samples(before, *batch, **options | {"metadata": None})  # type: ignore[misc]
    # Only the first answer says whether the voice is enrolled under another name.
    after.advice.extend(advice for advice in before.advice if advice.code == "already_enrolled")
    return after


def _batches(files: Sequence[Path]) -> Iterator[list[Path]]:
    batch: list[Path] = []
    batch_bytes = 0
    for file in files:
        size = file.stat().st_size if file.is_file() else 0
        if batch and (len(batch) == BATCH_FILES or batch_bytes + size > BATCH_BYTES):
            yield batch
            batch, batch_bytes = [], 0
        batch.append(file)
        batch_bytes += size
    if batch:
        yield batch
