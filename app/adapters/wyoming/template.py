"""Puts a matched name into a transcript, in a way that nobody can speak."""

import re
import unicodedata

from app.errors import AppError, Problem

FIELD = re.compile(r"\{(name|text)\}")


class Template:
    """Its punctuation sets a name apart, so that punctuation is taken out of what was spoken."""

    def __init__(self, pattern: str = "{text}") -> None:
        self._pattern = pattern
        has_name, literal = "{name}" in pattern, FIELD.sub("", pattern)
        self._marks = set(re.findall(r"[^\w\s]", _plain(literal))) if has_name else set()
        if "{text}" not in pattern or (has_name and not self._marks) or self._marks & set("{}"):
            raise AppError(
                Problem.INVALID_SETTING,
                "--template needs {text}, and punctuation that sets {name} apart, as in "
                "'{name}: {text}'. Words alone could be spoken by anyone.",
            )

    def fill(self, name: str | None, text: str) -> str:
        text = re.sub(r"[^\w\s]", self._unless_a_mark, text)
        if name is None:
            return text
        return FIELD.sub(lambda field: name if field[1] == "name" else text, self._pattern)

    def _unless_a_mark(self, found: re.Match[str]) -> str:
        before, after = found.string[: found.start()], found.string[found.end() :]
        is_in_a_number = re.search(r"(?<!\w)\d+$", before) and after[:1].isdigit()  # as in 7:30
        if is_in_a_number or not self._marks.intersection(_plain(found[0])):
            return found[0]
        return "" if after[:1].isspace() or not (before and after) else " "


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text)
