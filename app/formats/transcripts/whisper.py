"""The JSON of Whisper and its kin: OpenAI's API, WhisperX, whisper.cpp and Transformers."""

import json
import math
from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any

from pydantic import FiniteFloat, TypeAdapter, ValidationError
from pydantic_core import from_json

from app.formats.transcripts.attribution import Attribution, Part, Span
from app.formats.transcripts.base import refusal, require_room
from app.formats.transcripts.subtitles import clock

SEGMENT_LISTS = ("segments", "transcription", "chunks")
WORD_LISTS = ("words", "word_segments")
TIMES = TypeAdapter(tuple[FiniteFloat, FiniteFloat | None])

type Item = dict[str, Any]  # a segment or a word


class WhisperJson:
    media_type = "application/json"

    def __init__(self, text: str) -> None:
        try:
            self._document = from_json(text)
        except ValueError as error:
            raise refusal(f"the JSON is damaged: {error}. Send the whole file.") from None
        top = self._document if isinstance(self._document, dict) else {"segments": self._document}
        lists = {key: value for key, value in top.items() if isinstance(value, list)}
        if lists.keys().isdisjoint(SEGMENT_LISTS + WORD_LISTS):
            raise refusal("the JSON has no `segments` or `words`. Ask Whisper for `verbose_json`.")
        self._segments: list[Item] = next((lists[key] for key in SEGMENT_LISTS if key in lists), [])
        self._loose_words = [word for key in WORD_LISTS for word in _words(top, key)]
        require_room(len(self._segments))
        self._spans = _segment_spans(self._segments)

    def named(self, speakers: Attribution, *, split: bool) -> str:
        for segment, span in zip(self._segments, self._spans, strict=True):
            _set_speaker(segment, speakers.label(*span))
            _name_words(_words(segment), speakers, segment.get("speaker"))
        _name_words(self._loose_words, speakers, None)
        if split:
            self._split(speakers)
        return json.dumps(self._document, ensure_ascii=False)

    def _split(self, speakers: Attribution) -> None:
        # OpenAI's API lists the words beside the segments, and not in them.
        timed = [(sum(span) / 2, word) for word in self._loose_words if (span := _word_span(word))]
        timed.sort(key=lambda pair: pair[0])
        middles, parts = [middle for middle, _ in timed], []
        for segment, span in zip(self._segments, self._spans, strict=True):
            beside = [word for _, word in timed[slice(*(bisect_left(middles, t) for t in span))]]
            parts.append(_cut(segment, _words(segment) or beside, span, speakers))
        ids = [segment.get("id") for segment in self._segments]
        self._segments[:] = chain.from_iterable(parts)
        if ids and all(isinstance(id_, int) for id_ in ids):
            for number, segment in enumerate(self._segments, ids[0] or 0):
                segment["id"] = number


def _cut(segment: Item, words: list[Item], span: Span, speakers: Attribution) -> list[Item]:
    text = str(segment.get("text", ""))
    if any(spans := list(map(_word_span, words))):
        offsets = [0, *_word_offsets(text, words)[1:], len(text)]
        parts = speakers.parts(spans, *span)
        pieces = [(text[offsets[p.words.start] : offsets[p.words.stop]], p) for p in parts]
    else:
        pieces = speakers.guessed_parts(text, *span) if span[1] < math.inf else []
    if len(pieces) < 2:
        return [segment]
    spaced = text.startswith(" ")
    return [_excerpt(segment, text if spaced else text.strip(), part) for text, part in pieces]


def _word_offsets(text: str, words: list[Item]) -> list[int]:
    """Where each word begins in the text, with the space before it."""
    offsets, position = [], 0
    for word in words:
        spelling = str(word.get("word", word.get("text", ""))).strip()
        found = text.find(spelling, position)
        start = position if found < 0 else found
        offsets.append(max(text.rfind(" ", position, start), position) if found > 0 else start)
        position = start + len(spelling) * (found >= 0)
    return offsets


def _excerpt(segment: Item, text: str, part: Part) -> Item:
    """Tokens cannot be cut with the text, and whisper.cpp's clock times repeat its offsets."""
    item = {key: value for key, value in segment.items() if key != "tokens"} | {"text": text}
    end = part.end if part.end < math.inf else None
    if "offsets" in item:
        item["offsets"] = {"from": round(1000 * part.start), "to": end and round(1000 * end)}
        item["timestamps"] = {"from": clock(part.start, ","), "to": end and clock(end, ",")}
    elif "timestamp" in item:
        item["timestamp"] = [part.start, end]
    else:
        item |= {"start": part.start, "end": end}
    if words := _words(segment):
        item["words"] = words[part.words]
    _set_speaker(item, part.label)
    return item


def _name_words(words: list[Item], speakers: Attribution, of_segment: str | None) -> None:
    for word in words:
        if span := _word_span(word):
            _set_speaker(word, speakers.label(*span))
        elif "speaker" in word:
            _set_speaker(word, of_segment)


def _set_speaker(item: Item, label: str | None) -> None:
    if label:
        item["speaker"] = label
    else:
        item.pop("speaker", None)  # other tools take it for a string


def _words(item: Item, key: str = "words") -> list[Item]:
    listed = item.get(key)
    return [word for word in listed if isinstance(word, dict)] if isinstance(listed, list) else []


def _word_span(word: Item) -> Span | None:
    """WhisperX gives no times to a word that it cannot align, such as a number."""
    try:
        start, end = _times(word)
    except ValidationError:
        return None
    return start, start if end is None else end


def _segment_spans(segments: list[Item]) -> list[Span]:
    """A segment with no end runs to the next one, or to the end of the recording."""

    def times() -> Iterator[tuple[float, float | None]]:
        for number, segment in enumerate(segments, 1):
            try:
                yield _times(segment)
            except ValidationError:
                raise refusal(f"segment {number} needs `start` and `end`, in seconds.") from None
        yield math.inf, None

    return [
        (start, later if end is None else end) for (start, end), (later, _) in pairwise(times())
    ]


def _times(item: object) -> tuple[float, float | None]:
    match item:
        case {"offsets": {"from": start, "to": end}}:
            start, end = TIMES.validate_python((start, end))
            return start / 1000, end and end / 1000
        case {"start": start, "end": end} | {"timestamp": [start, end]}:
            return TIMES.validate_python((start, end))
    return TIMES.validate_python(None)
