"""Logs as one JSON object a line."""

import json
import logging
import traceback
from datetime import UTC, datetime

from app.api.middleware import request_id


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if request_id.get():
            entry["request_id"] = request_id.get()
        if record.exc_info and record.exc_info[0]:
            # Without the exception's own message, which can quote a name.
            kind, _, stack = record.exc_info
            entry |= {"error": kind.__name__, "stack": "".join(traceback.format_tb(stack))}
        return json.dumps(entry)


def configure_logging(level: str) -> None:
    """The level is for our own messages: libraries' debug lines quote headers and queries."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("app").setLevel(level.upper())
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
