"""`voiceid serve-parent`, which `voiceid.Client.local()` runs."""

import json
import os
import signal
import sys

from app.cli.local import build_app, load_settings
from app.errors import AppError


def serve_parent() -> None:
    """Print where the service is, as a line of JSON, and serve until stdin closes."""
    from app.api.private import private_server
    from app.services.keys.access import Caller

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        app = build_app(load_settings(), [None], trusted=Caller("Python client"))
    except AppError as error:
        print(json.dumps({"detail": error.detail}))
        return
    with private_server(app) as (url, key):
        print(json.dumps({"url": url, "key": key}), flush=True)
        os.read(sys.stdin.fileno(), 1)
