"""The one rule for fields, in a query, a form or JSON: each is known, and given once."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic_core import from_json

from app.errors import AppError, Problem

type Fields = Mapping[str, FieldInfo]


def invalid_field(name: str, fault: str) -> AppError:
    name = name[:40].encode(errors="replace").decode()
    return AppError(Problem.INVALID_REQUEST, f"{name}: {fault}", field=name)


def check_fields(given: Iterable[tuple[str, object]], accepted: Fields, place: str = "") -> None:
    """A field that was ignored would turn a slip into a wrong answer, or a wrong deletion."""
    counts: Counter[str] = Counter()
    for name, value in given:
        if name not in accepted:
            takes = ", ".join(accepted) or "none"
            raise invalid_field(name, f"this call has no such field{place}. It takes: {takes}.")
        counts[name] += value not in ("", b"")  # a form sends a field that was left blank
    for name, count in counts.items():
        if count > 1 and not _is_list(accepted[name].annotation):
            raise invalid_field(name, f"this call takes one, not {count}.")


def parse_json_fields(text: str | bytes, accepted: Fields) -> dict[str, Any]:
    try:
        fields = from_json(text)
    except ValueError as error:
        raise AppError(Problem.INVALID_REQUEST, f"This is not valid JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise AppError(Problem.INVALID_REQUEST, "This is not a JSON object.")
    pairs = json.loads(text, object_pairs_hook=list)  # a dict keeps only the last of a name
    check_fields(((name, True) for name, _ in pairs), accepted)
    return fields


def _is_list(annotation: Any) -> bool:
    return get_origin(annotation) is list or any(map(_is_list, get_args(annotation)))
