"""`voiceid export` and `voiceid import`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from app.cli.local import open_services
from app.cli.output import counted, progress, say

Archive = Annotated[Path, Argument(metavar="FILE", help="A zip archive.")]


def export(
    file: Archive,
    collection: Annotated[
        str | None, Option(metavar="NAME", help="Only this collection, instead of all.")
    ] = None,
) -> None:
    """Save speakers and their audio to an archive."""
    from app.services.keys.access import COMMAND_LINE

    with open_services(create=False) as services, progress("Exporting") as on_progress:
        count = services.transfer.export(COMMAND_LINE, file, collection, on_progress)
    say(f"Exported {counted(count, 'speaker')} to {file}.")


def import_(file: Archive) -> None:
    """Add the speakers of an archive, all or none."""
    from app.services.keys.access import COMMAND_LINE

    with open_services() as services:
        services.registry.get()  # a missing default engine is told before anything changes
        with progress("Checking") as on_progress:
            result = services.transfer.import_(COMMAND_LINE, file, on_progress)
        kept = f" Left {result.present} already here unchanged." if result.present else ""
        say(f"Imported {counted(result.added, 'speaker')}.{kept}")
        with progress("Building voiceprints") as on_progress:
            services.models.rebuild(None, on_progress)
