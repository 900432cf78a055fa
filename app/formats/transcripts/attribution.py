"""Who says each segment or word of a transcript."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from voiceid.answers import Turn

NEAR_SECONDS = 1.0  # a transcriber's times are loose
MIN_GUESSED_SECONDS = 0.7  # of a part whose words have no times
GUESS_ERROR_WORDS = 2
WORD = re.compile(r"\s*\S+")
SENTENCE_END = re.compile(r"[.?!…。？！][\"'”’)]*$")

type Span = tuple[float, float]


class Part(NamedTuple):
    """Consecutive words of one speaker."""

    label: str | None
    words: slice
    start: float
    end: float


class Attribution:
    def __init__(self, turns: Sequence[Turn]) -> None:
        """Takes the turns in order of their start."""
        self.labels = {turn.label for turn in turns}
        self._turns = turns
        self._starts = [turn.start for turn in turns]
        self._latest_ends = list(accumulate((turn.end for turn in turns), max))

    def label(self, start: float, end: float) -> str | None:
        """The voice that speaks longest in this time, or failing that, next to it."""
        first = bisect_left(self._latest_ends, start - NEAR_SECONDS)
        nearby = self._turns[first : bisect_right(self._starts, end + NEAR_SECONDS)]
        overlaps = [(min(turn.end, end) - max(turn.start, start), turn.label) for turn in nearby]
        seconds: dict[str, float] = defaultdict(float)
        for overlap, label in overlaps:
            if overlap > 0:
                seconds[label] += overlap
        if seconds:
            return max(seconds, key=seconds.__getitem__)
        return max(overlaps)[1] if overlaps else None

    def parts(self, words: Sequence[Span | None], start: float, end: float) -> list[Part]:
        """Cut a segment where the speaker changes. A word with no voice goes with the last."""
        labels = [word and self.label(*word) for word in words]
        first = next(filter(None, labels), self.label(start, end))
        _, *filled = accumulate(labels, lambda last, label: label or last, initial=first)
        cuts = [0, *accumulate(len(list(run)) for _, run in groupby(filled))]
        parts = []
        for low, high in pairwise(cuts):
            timed = list(filter(None, words[low:high]))
            times = timed[0][0] if low else start, timed[-1][1] if high < len(words) else end
            parts.append(Part(filled[low], slice(low, high), *times))
        return parts

    def guessed_parts(self, text: str, start: float, end: float) -> list[tuple[str, Part]]:
        """For text whose words have no times: they are taken to be spoken at an even pace."""
        words = WORD.findall(text)
        offsets = [0, *accumulate(map(len, words))]
        times = [start + (end - start) * offset / max(offsets[-1], 1) for offset in offsets]
        sentences = [at for at, word in enumerate(words[:-1], 1) if SENTENCE_END.search(word)]
        cuts, borders = [0], [start]
        for part in self.parts(list(pairwise(times)), start, end)[1:]:
            guess = part.words.start
            near = [at for at in sentences if abs(at - guess) <= GUESS_ERROR_WORDS]
            cut = min(near, key=lambda at: abs(at - guess), default=guess)
            time = self._change_near(part.start)
            shortest = min(time - borders[-1], part.end - time)
            if cut > cuts[-1] and shortest >= MIN_GUESSED_SECONDS:
                cuts.append(cut)
                borders.append(time)
        pieces = zip(pairwise([*cuts, len(words)]), pairwise([*borders, end]), strict=True)
        return [
            ("".join(words[low:high]), Part(self.label(*span), slice(low, high), *span))
            for (low, high), span in pieces
        ]

    def _change_near(self, time: float) -> float:
        after = bisect_left(self._starts, time)
        return min(self._starts[max(after - 1, 0) : after + 1], key=lambda at: abs(at - time))
