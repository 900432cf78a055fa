"""Which of a speaker's files enroll them, and which test them."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType


@dataclass(frozen=True)
class Partition:
    enroll: Sequence[Path]
    test: Sequence[Path]

    @property
    def shares_a_session(self) -> bool:
        """A session is the folder that holds a file."""
        return not {path.parent for path in self.enroll}.isdisjoint(p.parent for p in self.test)


Rounds = dict[str, Partition]
"""By the word that is enrolled, or under "" alone. Each round has its own galleries."""


@dataclass(frozen=True)
class Protocol:
    name: str
    partition: Callable[[Sequence[Path]], Rounds]
    summary: str
    needs: str


def _sessions(files: Sequence[Path]) -> Rounds:
    first = min(path.parent for path in files)
    if others := [path for path in files if path.parent != first]:
        return {"": Partition([path for path in files if path.parent == first], others)}
    middle = (len(files) + 1) // 2
    return {"": Partition(files[:middle], files[middle:])}


def _one_word(files: Sequence[Path]) -> Rounds:
    words = {path: word_of(path) for path in files}
    return {
        word: Partition(
            [path for path in files if words[path] == word],
            [path for path in files if words[path] != word],
        )
        for word in dict.fromkeys(words.values())
    }


def word_of(path: Path) -> str:
    return unicodedata.normalize("NFC", path.stem.partition("-")[0].strip().lower())


def _split(files: Sequence[Path]) -> Rounds:
    count = max(1, round(len(files) / 5)) if len(files) > 1 else 0
    test = [files[(index + 1) * len(files) // count - 1] for index in range(count)]
    return {"": Partition(sorted(set(files) - set(test)), test)}


_PROTOCOLS = (
    Protocol(
        "sessions",
        _sessions,
        "Each speaker is enrolled on their first session and tested on the others.",
        "two speakers with two recordings each",
    ),
    Protocol(
        "one-word",
        _one_word,
        "Speakers are enrolled on each word in turn, and tested on the other words.",
        "two speakers who say the same two words, in files named like WORD-TAKE.wav",
    ),
    Protocol(
        "split",
        _split,
        "Every fifth file of a speaker is a test, and the rest enroll them.",
        "two speakers with two recordings each",
    ),
)
PROTOCOLS: Mapping[str, Protocol] = MappingProxyType({one.name: one for one in _PROTOCOLS})
