"""`voiceid worker`"""

import logging
import os
import signal
import sys
from typing import Annotated

from typer import Option

from app.cli.local import open_services

NICENESS = 10  # below a service on the same machine


def worker(
    threads: Annotated[
        int | None, Option(min=1, metavar="NUMBER", help="Recordings at a time, if not one a core.")
    ] = None,
) -> None:
    """Work on queued recordings, rebuilds and retention, beside any number of others."""
    from app.api.logs import configure_logging

    if hasattr(os, "nice"):
        os.nice(NICENESS)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(0))
    with open_services() as services:
        configure_logging(services.settings.log_level)
        engine = services.registry.get().engine.name
        services.start_jobs(threads or services.settings.batch_threads)
        logging.getLogger(__name__).info("Working", extra={"fields": {"engine": engine}})
        while not services.recording_jobs.stopping.wait(1):
            pass
