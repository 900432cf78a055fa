"""Runs a protocol: enrolls every speaker, then tries every test recording.

All the engines work on a file while it is in memory, and only a few files are at a time.
"""

import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.audio.flac import as_stored
from app.audio.recording import Recording
from app.errors import AppError
from app.evaluation.galleries import RoundGalleries
from app.evaluation.loader import Decoded, RecordingLoader
from app.evaluation.protocols import Partition, Protocol, Rounds
from app.evaluation.trials import Trial, Trials
from app.scoring.query import Query
from app.scoring.registry import Recognizer
from app.scoring.voiceprints import Template, Unusable, template_from_audio
from app.services.progress import ProgressCallback
from app.services.speakers.voiceprints import MAX_SPEECH_SECONDS, opening

# An engine's impostor claims. Beyond this many, each trial keeps a random share of its own.
MAX_CLAIMS = 1_000_000


@dataclass
class EngineRun:
    """All that one engine did. A refusal is of a test file, or of a speaker by their number."""

    recognizer: Recognizer
    galleries: dict[str, RoundGalleries] = field(default_factory=dict)
    genuine: list[Trial] = field(default_factory=list)
    impostors: list[NDArray[np.void]] = field(default_factory=list)
    enrollment_seconds: list[float] = field(default_factory=list)
    refusals: dict[Path | int, str] = field(default_factory=dict)

    @property
    def trials(self) -> Trials:
        return Trials.of(self.genuine, self.impostors)


@dataclass
class Enrollment:
    """One speaker's rounds, each with a template from every engine and the seconds that it took."""

    rounds: Rounds = field(default_factory=dict)
    templates: dict[str, list[tuple[Template | Unusable, float]]] = field(default_factory=dict)
    digests: dict[str, Path] = field(default_factory=dict)


class TestFile(NamedTuple):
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
        loader: RecordingLoader,
        max_false_match_rate: float,
    ) -> None:
        self.protocol = protocol
        self.loader = loader
        self.max_false_match_rate = max_false_match_rate
        self.runs = [EngineRun(recognizer) for recognizer in recognizers]
        self.rounds: list[Rounds] = []  # by speaker
        self.tested: list[TestFile] = []
        self._originals: dict[str, Path] = {}

    @property
    def round_names(self) -> list[str]:
        return list(self.runs[0].galleries)

    def run(
        self, speakers: Mapping[str, list[Path]], threads: int, on_progress: ProgressCallback
    ) -> None:
        """Progress is counted in files."""
        files = list(speakers.values())
        total, done = sum(map(len, files)), 0
        on_progress(done, total)
        enroll = partial(self._enroll, wanted=_contested(map(self.protocol.partition, files)))
        with ThreadPoolExecutor(threads) as pool:
            for speaker, enrollment in enumerate(pool.map(enroll, files, buffersize=threads)):
                self._add_speaker(speaker, enrollment)
                done += len({path for one in enrollment.rounds.values() for path in one.enroll})
                on_progress(done, total)
            tests = self._tests()
            most_claims = max(1, MAX_CLAIMS // max(1, sum(len(test.rounds) for test in tests)))
            rng = np.random.default_rng(0)
            results = zip(tests, pool.map(self._test, tests, buffersize=threads), strict=True)
            for count, (test, result) in enumerate(results, 1):
                if result and self._is_original(test.path, result[0], self._originals):
                    self._add_results(test, result[1], most_claims, int(rng.integers(2**32)))
                on_progress(done + count, done + len(tests))

    def _enroll(self, files: Sequence[Path], wanted: set[str]) -> Enrollment:
        """If none of the chosen files can be used, the protocol chooses again without them."""
        enrollment = Enrollment()
        while files and not enrollment.rounds:
            rounds = {n: one for n, one in self.protocol.partition(files).items() if n in wanted}
            if not rounds:
                break
            tested = {path for partition in rounds.values() for path in partition.test}
            for name, partition in rounds.items():
                if samples := self._samples(partition.enroll, tested, enrollment.digests):
                    enrollment.rounds[name] = Partition(list(samples), partition.test)
                    enrollment.templates[name] = self._templates(list(samples.values()))
            files = [path for path in files if path not in self.loader.faults]
        return enrollment

    def _samples(
        self, paths: Sequence[Path], tested: set[Path], digests: dict[str, Path]
    ) -> dict[Path, Recording]:
        """As the service stores them, and no more of them than it uses for a voiceprint."""
        samples: dict[Path, Recording] = {}
        for path in paths:
            if sum(sample.speech_seconds for sample in samples.values()) >= MAX_SPEECH_SECONDS:
                break
            decoded = self.loader.load(path, keep=path in tested)
            if decoded and self._is_original(path, decoded.digest, digests):
                stored = as_stored(decoded.recording)
                try:
                    stored.require_speech()
                    samples[path] = stored
                except AppError as error:
                    self.loader.faults[path] = error.detail
        return samples

    def _templates(self, samples: list[Recording]) -> list[tuple[Template | Unusable, float]]:
        share = MAX_SPEECH_SECONDS / sum(sample.speech_seconds for sample in samples)
        recordings = [opening(sample, share) for sample in samples]
        templates = []
        for run in self.runs:
            started = time.thread_time()
            try:
                template: Template | Unusable = template_from_audio(
                    run.recognizer.engine, recordings
                )
            except AppError as error:
                template = Unusable(error.detail)
            templates.append((template, time.thread_time() - started))
        return templates

    def _is_original(self, path: Path, digest: str, originals: dict[str, Path]) -> bool:
        """A copy would count twice, or be tested against itself."""
        original = originals.setdefault(digest, path)
        if original != path:
            shown = Path(*original.parts[-3:])
            self.loader.faults[path] = f"It holds the same audio as {shown}."
        return original == path

    def _add_speaker(self, speaker: int, enrollment: Enrollment) -> None:
        self.rounds.append(enrollment.rounds)
        for digest, path in enrollment.digests.items():
            self._originals.setdefault(digest, path)
        for name, templates in enrollment.templates.items():
            for run, (template, seconds) in zip(self.runs, templates, strict=True):
                if name not in run.galleries:
                    number, limit = len(run.galleries), self.max_false_match_rate
                    run.galleries[name] = RoundGalleries(run.recognizer, number, limit)
                run.galleries[name].add(speaker, template)
                run.enrollment_seconds.append(seconds)
                if isinstance(template, Unusable):
                    run.refusals[speaker] = template.reason

    def _tests(self) -> list[TestFile]:
        contested = _contested(self.rounds)
        tests: dict[Path, TestFile] = {}
        for speaker, rounds in enumerate(self.rounds):
            for name, partition in rounds.items():
                for path in partition.test if name in contested else ():
                    tests.setdefault(path, TestFile(speaker, path, [])).rounds.append(name)
        return list(tests.values())

    def _test(self, test: TestFile) -> tuple[str, list[Attempt]] | None:
        """The audio's digest and each engine's attempt, or None if the file cannot be used."""
        decoded = self.loader.load(test.path)
        if decoded is None:
            return None
        started = time.thread_time()
        _ = decoded.recording.narrowband  # the engines share this work, and each is charged for it
        seconds = decoded.seconds_taken + time.thread_time() - started
        return decoded.digest, [_attempt(r, test, decoded, seconds) for r in self.runs]

    def _add_results(
        self, test: TestFile, attempts: list[Attempt], most_claims: int, seed: int
    ) -> None:
        self.tested.append(test)
        for run, attempt in zip(self.runs, attempts, strict=True):
            rng = np.random.default_rng(seed)
            if attempt.refusal:
                run.refusals[test.path] = attempt.refusal
                run.genuine += [run.galleries[name].refuse(test.speaker) for name in test.rounds]
            for trial, claims in attempt.outcomes:
                run.genuine.append(trial)
                run.impostors.append(claims[rng.permutation(len(claims))[:most_claims]])


def _contested(rounds_by_speaker: Iterable[Rounds]) -> set[str]:
    """The rounds in which a speaker has someone to be confused with."""
    sizes = Counter(name for rounds in rounds_by_speaker for name in rounds)
    return {name for name, size in sizes.items() if size > 1}


def _attempt(run: EngineRun, test: TestFile, decoded: Decoded, seconds: float) -> Attempt:
    started = time.thread_time()
    try:
        decoded.recording.require_speech()
        query = Query.of(run.recognizer.engine, decoded.recording)
        query.in_band(query.band)
        seconds += time.thread_time() - started
        return Attempt([run.galleries[n].test(test.speaker, query, seconds) for n in test.rounds])
    except AppError as error:
        return Attempt([], error.detail)
