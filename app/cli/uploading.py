"""Sends one person's recordings in as few requests as the service will take."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from app.cli.client import Api, Json
from app.cli.files import can_carry_on
from app.errors import AppError, Problem

BATCH_FILES = 25
BATCH_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Refusal:
    files: Sequence[Path]
    error: AppError


@dataclass
class Outcome:
    name: str
    speaker: Json | None = None
    samples_before: int = 0
    refusals: list[Refusal] = field(default_factory=list)

    @property
    def status(self) -> str:
        if self.speaker is None:
            return "refused"
        if not self.samples_before:
            return "enrolled"
        return "extended" if len(self.speaker["samples"]) > self.samples_before else "unchanged"


async def upload_person(
    api: Api, name: str, files: Sequence[Path], options: Json, *, skip_complete: bool
) -> Outcome:
    """Enroll the person, or add to them. With `skip_complete`, a person who seems to have all
    the files is left alone.
    """
    outcome = Outcome(name)
    try:
        outcome.speaker = await api.speaker_named(name, options["collection"])
    except AppError as error:
        if not can_carry_on(error):
            raise
        return Outcome(name, refusals=[Refusal(files, error)])
    outcome.samples_before = len(outcome.speaker["samples"]) if outcome.speaker else 0
    if skip_complete and outcome.speaker and _has_all(outcome.speaker["samples"], files):
        return outcome

    batches = deque(_batches(files))
    while batches:
        batch = batches.popleft()
        try:
            await _send(api, outcome, batch, options)
        except AppError as error:
            if not can_carry_on(error):
                raise
            if len(batch) > 1:  # halving finds both a bad file and the size that the limits allow
                middle = len(batch) // 2
                batches.extendleft([batch[middle:], batch[:middle]])
                continue
            while batches and error.problem is Problem.TOO_MANY_SAMPLES:
                batch += batches.popleft()
            outcome.refusals.append(Refusal(batch, error))
    return outcome


def _has_all(samples: Sequence[Json], files: Sequence[Path]) -> bool:
    """Whether there is a sample for each file, and no file came or changed after the last one."""
    enrolled = max(datetime.fromisoformat(sample["created_at"]) for sample in samples).timestamp()
    # A file that is copied or moved in may keep its mtime, but not its ctime.
    times = (max(status.st_mtime, status.st_ctime) for status in map(Path.stat, files))
    return len(samples) >= len(files) and max(times) <= enrolled


async def _send(api: Api, outcome: Outcome, batch: Sequence[Path], options: Json) -> None:
    before = outcome.speaker
    if before is None:
        outcome.speaker = await api.json(
            "POST", "/speakers", options | {"name": outcome.name}, batch
        )
        return
    after = await api.json("POST", f"/speakers/{before['id']}/samples", options, batch)
    # Only the first answer says whether the voice is enrolled under another name.
    after["advice"] += [a for a in before["advice"] if a["code"] == "already_enrolled"]
    outcome.speaker = after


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
    yield batch
