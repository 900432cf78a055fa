"""The `voiceid` command."""

import gc
import os
import sys

from app.cli.commands import command_table
from app.cli.exits import Exit, explain
from app.cli.output import note, prepare_streams
from app.errors import AppError
from voiceid import VoiceIdError

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
LAZY_COLLECTION = 50_000  # new objects


def main() -> None:
    # Requests run side by side, on one core each. Once numpy has loaded, its threads exist.
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    # Importing makes many objects and no garbage, so looking for some only slows the start.
    gc.set_threshold(LAZY_COLLECTION)
    prepare_streams()
    try:
        command_table()(prog_name="voiceid")
    except (AppError, VoiceIdError) as error:
        line, code = explain(error)
        note(f"Error: {line}")
        sys.exit(code)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        note(f"Error: {place}{error.strerror or error}.")
        sys.exit(Exit.UNAVAILABLE)
    finally:
        gc.freeze()  # or the interpreter would search every module for garbage as it exits
