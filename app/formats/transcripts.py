"""Puts names on a transcript, and leaves everything else in it as it was."""

import html
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel, FiniteFloat, ValidationError
from pydantic_core import from_json

from app.errors import AppError, Problem
from voiceid.answers import Turn

MAX_SEGMENTS = 100_000
NEAR_SECONDS = 1.0  # a transcriber's times are loose
CLOCK = r"(?:\d{1,4}:)?\d{1,2}:\d{1,2}(?:[.,]\d{1,9})?"
TIMING = re.compile(rf"\s*({CLOCK})\s*-->\s*({CLOCK})(?:\s|$)")
ARROW = r"[ \t]*+-?\d++:[\d:.,;]*+[ \t]*+(?:--++>|->[ \t]*+\d++:\d++:)"  # a faulty one too
# A line of times, and the lines of text up to a blank one or the next times.
CUE = re.compile(
    rf"(?<![^\r\n])(?P<timing>{ARROW}[^\r\n]*+)(?:\r*+\n|\r)?"
    rf"(?P<text>(?:(?!{ARROW})[ \t]*+[^\s][^\r\n]*+(?:\r*+\n|\r)?)*+)"
)
VOICE_TAG = re.compile(r"<v[. \t][^<>]*>|</v>")
SRT_MARKUP = re.compile(r"(?<=<)(?=[/\w])|(?<=\{)(?=\\|\w:)|(?<=--)(?=>)")
WORD_JOINER = "\u2060"

Span = tuple[float, float]
Labels = Sequence[str | None]


@dataclass(frozen=True)
class Transcript:
    media_type: str
    spans: list[Span]
    write: Callable[[Labels], str]

    def named(self, turns: Sequence[Turn]) -> str:
        """Each segment gets the voice that speaks longest in it, or failing that, next to it."""
        labels, voices = np.unique([turn.label for turn in turns], return_inverse=True)
        starts, ends = np.array([(turn.start, turn.end) for turn in turns]).T

        def label(start: float, end: float) -> str | None:
            overlaps = np.minimum(ends, end) - np.maximum(starts, start)
            if overlaps.max() > 0:
                return str(labels[np.bincount(voices, overlaps.clip(0)).argmax()])
            return turns[overlaps.argmax()].label if overlaps.max() >= -NEAR_SECONDS else None

        return self.write([label(*span) for span in self.spans])


def read_transcript(data: bytes) -> Transcript:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise _refusal(f"byte {error.start} is not UTF-8. Save the file as UTF-8.") from None
    if text.lstrip().startswith(("{", "[")):
        return _read_json(text)
    if text.lstrip().startswith("WEBVTT"):
        return _read_cues(text, "text/vtt", _with_voice_tag)
    transcript = _read_cues(text, "application/x-subrip", _with_prefix)
    if not transcript.spans:
        raise _refusal("no timed segment was found. Send Whisper's JSON, SRT or WebVTT.")
    return transcript


class _Timed(BaseModel):
    start: FiniteFloat
    end: FiniteFloat


def _read_json(text: str) -> Transcript:
    try:
        document = from_json(text)
    except ValueError as error:
        raise _refusal(f"the JSON is damaged: {error}. Send the whole file.") from None
    segments = document
    if isinstance(document, dict):
        segments = document.get("segments", document.get("transcription"))
    if not isinstance(segments, list):
        raise _refusal("the JSON has no list of `segments`. Ask Whisper for `verbose_json`.")
    _require_room(len(segments))

    def write(labels: Labels) -> str:
        for segment, label in zip(segments, labels, strict=True):
            segment["speaker"] = label
        return json.dumps(document, ensure_ascii=False)

    spans = [_json_span(segment, number) for number, segment in enumerate(segments, 1)]
    return Transcript("application/json", spans, write)


def _json_span(segment: Any, number: int) -> Span:
    per_second = 1
    if isinstance(segment, dict) and isinstance(offsets := segment.get("offsets"), dict):
        segment, per_second = {"start": offsets.get("from"), "end": offsets.get("to")}, 1000
    try:
        timed = _Timed.model_validate(segment)
    except ValidationError:
        raise _refusal(f"segment {number} needs `start` and `end`, in seconds.") from None
    return timed.start / per_second, timed.end / per_second


def _read_cues(text: str, media_type: str, rename: Callable[[str, str], str]) -> Transcript:
    """Only a cue's text is touched, so notes, styles, settings and line ends all survive."""
    spans, texts = [], []
    for arrow in CUE.finditer(text):
        timing = TIMING.match(arrow["timing"])
        if not timing:
            line = text.count("\n", 0, arrow.start()) + 1
            raise _refusal(
                f"the times on line {line} cannot be read. "
                "Write them as 00:01:02.500 --> 00:01:04.000."
            )
        spans.append((_seconds(timing[1]), _seconds(timing[2])))
        texts.append(arrow.span("text"))
        _require_room(len(spans))

    def write(labels: Labels) -> str:
        parts, done = [], 0
        for (start, stop), label in zip(texts, labels, strict=True):
            if label and start < stop:
                parts += [text[done:start], rename(text[start:stop], label)]
                done = stop
        return "".join([*parts, text[done:]])

    return Transcript(media_type, spans, write)


def _seconds(clock: str) -> float:
    fields = reversed(clock.replace(",", ".").split(":"))
    return sum(float(field) * 60.0**place for place, field in enumerate(fields))


def _with_voice_tag(text: str, label: str) -> str:
    return f"<v {html.escape(label, quote=False)}>{VOICE_TAG.sub('', text)}"


def _with_prefix(text: str, label: str) -> str:
    """SRT has no escapes. An invisible character keeps a name from being read as markup."""
    return f"{SRT_MARKUP.sub(WORD_JOINER, label)}: {text.lstrip(' ')}"


def _require_room(num_segments: int) -> None:
    if num_segments > MAX_SEGMENTS:
        raise _refusal(f"it has more than {MAX_SEGMENTS} segments. Send it in parts.")


def _refusal(fault: str) -> AppError:
    return AppError(Problem.INVALID_TRANSCRIPT, f"transcript: {fault}")
