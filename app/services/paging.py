"""Page sizes and cursors, for every list."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from datetime import UTC, datetime
from uuid import UUID

from app.errors import AppError, Problem
from app.storage.speakers import Order, SortKey


def page_size(asked: int | None, most: int) -> int:
    if asked and asked > most:
        raise AppError(
            Problem.INVALID_REQUEST,
            f"limit: at most {most} (VOICEID_MAX_PAGE_SIZE). Follow `next_cursor` for more.",
            field="limit",
        )
    return asked or min(100, most)


def cursor_at(order: Order, key: datetime | str, id_: str) -> str:
    return urlsafe_b64encode(f"{order} {id_} {key}".encode()).decode()


def read_cursor(cursor: str, order: Order) -> SortKey:
    with suppress(ValueError, OverflowError):
        made_for, id_, key = urlsafe_b64decode(cursor).decode().split(" ", 2)
        if made_for == order and "\0" not in key:
            value = key if order == "name" else datetime.fromisoformat(key).astimezone(UTC)
            return value, str(UUID(id_))
    raise AppError(
        Problem.INVALID_REQUEST,
        "cursor: pass the `next_cursor` of an earlier page unchanged, with the same `order`.",
        field="cursor",
    )
