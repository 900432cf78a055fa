"""SRT and WebVTT. Only a cue's text is touched, so notes, styles and line ends all survive."""

import html
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from itertools import count

from app.formats.transcripts.attribution import Attribution, Span
from app.formats.transcripts.base import refusal, require_room

CLOCK = r"(?:\d{1,4}:)?\d{1,2}:\d{1,2}(?:[.,]\d{1,9})?"
TIMING = re.compile(rf"\s*({CLOCK})\s*-->\s*({CLOCK})(?=\s|$)")
ARROW = r"[ \t]*+-?\d++:[\d:.,;]*+[ \t]*+(?:--++>|->[ \t]*+\d++:\d++:)"  # a faulty one too
LINE_END = r"(?:\r*+\n|\r)"
# A line of times, and the lines of text up to a blank one or the next times.
CUE = re.compile(
    rf"(?<![^\r\n])(?P<timing>{ARROW}[^\r\n]*+)(?P<line_end>{LINE_END}?)"
    rf"(?P<text>(?:(?!{ARROW})[ \t]*+[^\s][^\r\n]*+{LINE_END}?)*+)"
)
CUE_NUMBER = re.compile(rf"(?<![^\r\n])\d++(?=[ \t]*+{LINE_END}{ARROW})")
VOICE_TAG = re.compile(r"<v[. \t][^<>]*>|</v>")
MARKUP = re.compile(r"<[/\w]|\{\\")
SRT_MARKUP = re.compile(r"(?<=<)(?=[/\w])|(?<=\{)(?=\\|\w:)|(?<=--)(?=>)")
WORD_JOINER = "\u2060"
ANONYMOUS_LABEL = r"\[[^\]\r\n]++\]|SPEAKER_\d++|unknown-\d++"  # WhisperX's, and our own
PREFIX = re.compile(r" *+([^\r\n]{1,200}?): ")
LABELLED_SHARE = 0.75  # of the cues, in a file that has been labelled before


class Subtitles(ABC):
    decimal_mark: str

    def __init__(self, text: str) -> None:
        self._text = text
        self._cues: list[tuple[re.Match[str], Span]] = []
        for cue in CUE.finditer(text):
            if not (timing := TIMING.match(cue["timing"])):
                raise refusal(
                    f"the times on line {text.count('\n', 0, cue.start()) + 1} cannot be read. "
                    "Write them as 00:01:02.500 --> 00:01:04.000."
                )
            self._cues.append((cue, (_seconds(timing[1]), _seconds(timing[2]))))
            require_room(len(self._cues))

    def named(self, speakers: Attribution, *, split: bool) -> str:
        earlier_labels = self._earlier_labels(speakers)
        parts, done = [], 0
        for cue, span in self._cues:
            if not cue["text"]:
                continue
            text = earlier_labels.sub("", VOICE_TAG.sub("", cue["text"]))
            cut = split and not MARKUP.search(text)  # a tag must end in the cue that it starts in
            cues = list(self._cut(cue, text, span, speakers)) if cut else []
            if len(cues) < 2:
                cues = [cue["timing"] + cue["line_end"] + self._named(text, speakers.label(*span))]
            parts += [self._text[done : cue.start()], self._separator(cue["line_end"]).join(cues)]
            done = cue.end()
        return "".join([*parts, self._text[done:]])

    def _cut(
        self, cue: re.Match[str], text: str, span: Span, speakers: Attribution
    ) -> Iterator[str]:
        settings, line_end = TIMING.sub("", cue["timing"], 1), cue["line_end"]
        for words, part in speakers.guessed_parts(text, *span):
            times = " --> ".join(clock(time, self.decimal_mark) for time in (part.start, part.end))
            yield f"{times}{settings}{line_end}{self._named(words.strip(), part.label)}{line_end}"

    def _earlier_labels(self, speakers: Attribution) -> re.Pattern[str]:
        """`Note: ` is speech, unless it names a voice, or recurs where most cues have a label."""
        prefixes = Counter(m[1] for cue, _ in self._cues if (m := PREFIX.match(cue["text"])))
        names = {SRT_MARKUP.sub(WORD_JOINER, label) for label in speakers.labels}
        if prefixes.total() >= LABELLED_SHARE * len(self._cues):
            names |= {prefix for prefix, number in prefixes.items() if number > 1}
        labels = "|".join([ANONYMOUS_LABEL, *map(re.escape, sorted(names, key=len, reverse=True))])
        return re.compile(rf"\A(?: *+(?:{labels}): ++(?=\S))+")

    def _named(self, text: str, label: str | None) -> str:
        return self._with_label(text, label) if label else text

    @abstractmethod
    def _with_label(self, text: str, label: str) -> str: ...

    @abstractmethod
    def _separator(self, line_end: str) -> str: ...


class WebVtt(Subtitles):
    media_type, decimal_mark = "text/vtt", "."

    def _with_label(self, text: str, label: str) -> str:
        return f"<v {html.escape(label, quote=False)}>{text}"

    def _separator(self, line_end: str) -> str:
        return line_end


class Srt(Subtitles):
    media_type, decimal_mark = "application/x-subrip", ","

    def __init__(self, text: str) -> None:
        super().__init__(text)
        if not self._cues:
            raise refusal("no timed segment was found. Send Whisper's JSON, SRT or WebVTT.")

    def named(self, speakers: Attribution, *, split: bool) -> str:
        text, numbers = super().named(speakers, split=split), count(1)
        return CUE_NUMBER.sub(lambda _: str(next(numbers)), text) if split else text

    def _with_label(self, text: str, label: str) -> str:
        """SRT has no escapes. An invisible character keeps a name from being read as markup."""
        return f"{SRT_MARKUP.sub(WORD_JOINER, label)}: {text.lstrip(' ')}"

    def _separator(self, line_end: str) -> str:
        return f"{line_end}0{line_end}"  # a number, which is then counted with the rest


def clock(seconds: float, decimal_mark: str) -> str:
    minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
    fields = f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02}"
    return f"{fields}{decimal_mark}{milliseconds % 1000:03}"


def _seconds(clock: str) -> float:
    fields = reversed(clock.replace(",", ".").split(":"))
    return sum(float(field) * 60.0**place for place, field in enumerate(fields))
