"""From a transcript's bytes to its text."""

import json
import re

from app.formats.transcripts.base import refusal

# Bytes that are no whole character, at the start or the end of a line or of a JSON string.
CUT_CHARACTER = re.compile(
    r'(?:(?<=["\n])|(?<=["\n] ))(?P<rest>[\udc80-\udcbf]+)'
    r'|(?P<start>[\udcc2-\udcf4][\udc80-\udcbf]*)(?=["\r\n])'
)


def decode_text(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        try:
            return _mended(data.decode("utf-8-sig", "surrogateescape"))
        except UnicodeError:
            raise refusal(f"byte {error.start} is not UTF-8. Save the file as UTF-8.") from None


def _mended(text: str) -> str:
    """whisper.cpp may cut a character between two segments. The later one gets it whole."""
    unfinished: list[str] = []

    def join(part: re.Match[str]) -> str:
        if part["rest"] and not unfinished:
            return part["rest"]
        escaped = part["start"] or unfinished.pop() + part["rest"]
        try:
            return escaped.encode(errors="surrogateescape").decode()
        except UnicodeDecodeError:
            unfinished.append(escaped)
            return ""

    return (CUT_CHARACTER.sub(join, text) + "".join(unfinished)).encode().decode()
