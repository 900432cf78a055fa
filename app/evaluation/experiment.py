"""Runs a protocol: enrolls every speaker, then tries every test recording.

All the engines work on a file while it is in memory, and only a few files are at a time.
"""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from app.audio.flac import encode_flac, read_flac
from app.audio.recording import Recording
from app.errors import AppError
from app.evaluation.library import Decoded, Library
from app.evaluation.panel import Panel
from app.evaluation.protocols import Division, Protocol, Rounds
from app.evaluation.trials import Trial, Trials
from app.scoring.registry import Recognizer
from app.scoring.voiceprints import Profile, Query, Unusable, build_profile
from app.services.speakers.profiles import MAX_SPEECH_SECONDS, Progress, opening

Item = TypeVar("Item")
Result = TypeVar("Result")

# An engine's impostor claims. Beyond this many, each trial keeps a random share of its own.
MAX_CLAIMS = 1_000_000


@dataclass
class Record:
    """All that one engine did. A refusal is of a test file, or of a speaker by their number."""

    recognizer: Recognizer
    panels: dict[str, Panel] = field(default_factory=dict)
    genuine: list[Trial] = field(default_factory=list)
    impostors: list[NDArray[np.void]] = field(default_factory=list)
    enrollment_seconds: list[float] = field(default_factory=list)
    refusals: dict[Path | int, str] = field(default_factory=dict)

    @property
    def trials(self) -> Trials:
        return Trials.of(self.genuine, self.impostors)


@dataclass
class Enrollment:
    """One speaker's rounds, each with a profile from every engine and the seconds that it took."""

    rounds: Rounds = field(default_factory=dict)
    profiles: dict[str, list[tuple[Profile | Unusable, float]]] = field(default_factory=dict)
    digests: dict[str, Path] = field(default_factory=dict)


class Test(NamedTuple):
    speaker: int
    path: Path
    rounds: list[str]


class Attempt(NamedTuple):
    outcomes: list[tuple[Trial, NDArray[np.void]]]  # by round
    refusal: str | None = None


class Experiment:
    def __init__(
        self,
        protocol: Protocol,
        recognizers: Sequence[Recognizer],
        library: Library,
        max_false_match_rate: float,
    ) -> None:
        self.protocol = protocol
        self.library = library
        self.max_false_match_rate = max_false_match_rate
        self.records = [Record(recognizer) for recognizer in recognizers]
        self.rounds: list[Rounds] = []  # by speaker
        self.tested: list[Test] = []
        self._originals: dict[str, Path] = {}

    @property
    def round_names(self) -> list[str]:
        return list(self.records[0].panels)

    def run(self, speakers: Mapping[str, list[Path]], threads: int, on_progress: Progress) -> None:
        """Progress is counted in files."""
        files = list(speakers.values())
        total, done = sum(map(len, files)), 0
        on_progress(done, total)
        enroll = partial(self._enroll, wanted=_contested(map(self.protocol.divide, files)))
        for speaker, enrollment in enumerate(_in_order(enroll, files, threads)):
            self._admit(speaker, enrollment)
            done += len({path for one in enrollment.rounds.values() for path in one.enroll})
            on_progress(done, total)
        tests = self._tests()
        most_claims = max(1, MAX_CLAIMS // max(1, sum(len(test.rounds) for test in tests)))
        rng = np.random.default_rng(0)
        results = zip(tests, _in_order(self._try, tests, threads), strict=True)
        for count, (test, result) in enumerate(results, 1):
            if result and self._is_original(test.path, result[0], self._originals):
                self._note(test, result[1], most_claims, int(rng.integers(2**32)))
            on_progress(done + count, done + len(tests))

    def _enroll(self, files: Sequence[Path], wanted: set[str]) -> Enrollment:
        """If none of the chosen files can be used, the protocol chooses again without them."""
        enrollment = Enrollment()
        while files and not enrollment.rounds:
            rounds = {n: one for n, one in self.protocol.divide(files).items() if n in wanted}
            if not rounds:
                break
            tested = {path for division in rounds.values() for path in division.test}
            for name, division in rounds.items():
                if samples := self._samples(division.enroll, tested, enrollment.digests):
                    enrollment.rounds[name] = Division(list(samples), division.test)
                    enrollment.profiles[name] = self._profiles(list(samples.values()))
            files = [path for path in files if path not in self.library.faults]
        return enrollment

    def _samples(
        self, paths: Sequence[Path], tested: set[Path], digests: dict[str, Path]
    ) -> dict[Path, Recording]:
        """As the service stores them, and no more of them than it uses for a voiceprint."""
        samples: dict[Path, Recording] = {}
        for path in paths:
            if sum(sample.speech_seconds for sample in samples.values()) >= MAX_SPEECH_SECONDS:
                break
            decoded = self.library.take(path, keep=path in tested)
            if decoded and self._is_original(path, decoded.digest, digests):
                stored = read_flac(encode_flac(decoded.recording.samples))
                try:
                    stored.require_speech()
                    samples[path] = stored
                except AppError as error:
                    self.library.faults[path] = error.detail
        return samples

    def _profiles(self, samples: list[Recording]) -> list[tuple[Profile | Unusable, float]]:
        share = MAX_SPEECH_SECONDS / sum(sample.speech_seconds for sample in samples)
        recordings = [opening(sample, share) for sample in samples]
        profiles = []
        for record in self.records:
            started = time.thread_time()
            try:
                profile: Profile | Unusable = build_profile(record.recognizer.engine, recordings)
            except AppError as error:
                profile = Unusable(error.detail)
            profiles.append((profile, time.thread_time() - started))
        return profiles

    def _is_original(self, path: Path, digest: str, originals: dict[str, Path]) -> bool:
        """A copy would count twice, or be tested against itself."""
        original = originals.setdefault(digest, path)
        if original != path:
            shown = Path(*original.parts[-3:])
            self.library.faults[path] = f"It holds the same audio as {shown}."
        return original == path

    def _admit(self, speaker: int, enrollment: Enrollment) -> None:
        self.rounds.append(enrollment.rounds)
        for digest, path in enrollment.digests.items():
            self._originals.setdefault(digest, path)
        for name, profiles in enrollment.profiles.items():
            for record, (profile, seconds) in zip(self.records, profiles, strict=True):
                if name not in record.panels:
                    number, limit = len(record.panels), self.max_false_match_rate
                    record.panels[name] = Panel(record.recognizer, number, limit)
                record.panels[name].add(speaker, profile)
                record.enrollment_seconds.append(seconds)
                if isinstance(profile, Unusable):
                    record.refusals[speaker] = profile.reason

    def _tests(self) -> list[Test]:
        contested = _contested(self.rounds)
        tests: dict[Path, Test] = {}
        for speaker, rounds in enumerate(self.rounds):
            for name, division in rounds.items():
                for path in division.test if name in contested else ():
                    tests.setdefault(path, Test(speaker, path, [])).rounds.append(name)
        return list(tests.values())

    def _try(self, test: Test) -> tuple[str, list[Attempt]] | None:
        """The audio's digest and each engine's attempt, or None if the file cannot be used."""
        decoded = self.library.take(test.path)
        if decoded is None:
            return None
        started = time.thread_time()
        _ = decoded.recording.narrowband  # the engines share this work, and each is charged for it
        seconds = decoded.seconds_taken + time.thread_time() - started
        return decoded.digest, [_attempt(r, test, decoded, seconds) for r in self.records]

    def _note(self, test: Test, attempts: list[Attempt], most_claims: int, seed: int) -> None:
        self.tested.append(test)
        for record, attempt in zip(self.records, attempts, strict=True):
            rng = np.random.default_rng(seed)
            if attempt.refusal:
                record.refusals[test.path] = attempt.refusal
                record.genuine += [record.panels[name].refuse(test.speaker) for name in test.rounds]
            for trial, claims in attempt.outcomes:
                record.genuine.append(trial)
                record.impostors.append(claims[rng.permutation(len(claims))[:most_claims]])


def _contested(rounds_by_speaker: Iterable[Rounds]) -> set[str]:
    """The rounds in which a speaker has someone to be confused with."""
    sizes = Counter(name for rounds in rounds_by_speaker for name in rounds)
    return {name for name, size in sizes.items() if size > 1}


def _attempt(record: Record, test: Test, decoded: Decoded, seconds: float) -> Attempt:
    started = time.thread_time()
    try:
        decoded.recording.require_speech()
        query = Query(record.recognizer.engine, decoded.recording)
        query.in_band(query.band)
        seconds += time.thread_time() - started
        panels = (record.panels[name] for name in test.rounds)
        return Attempt([panel.test(test.speaker, query, seconds) for panel in panels])
    except AppError as error:
        return Attempt([], error.detail)


def _in_order[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Like an executor's `map`, but it never runs far ahead of its reader."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()
