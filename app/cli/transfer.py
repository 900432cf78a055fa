"""`voiceid export`, `voiceid speakers export` and `voiceid import`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from app.cli import options
from app.cli.local import open_services
from app.cli.output import counted, progress, say

Archive = Annotated[Path, Argument(metavar="FILE", help="A zip archive.")]


def export(
    file: Archive,
    collection: Annotated[
        str | None, Option(metavar="NAME", help="Only this collection, instead of all.")
    ] = None,
    plain: Annotated[
        bool, Option("--plain", help="Do not encrypt it, although the database is.")
    ] = False,
) -> None:
    """Save speakers, recordings and policies to an archive."""
    from app.services.keys.access import COMMAND_LINE

    with open_services(create=False) as services, progress("Exporting") as on_progress:
        count = services.exporter.export(COMMAND_LINE, file, collection, on_progress, plain=plain)
    say(f"Exported {counted(count, 'speaker')} to {file}.")


def export_person(
    speaker: Annotated[str, Argument(metavar="SPEAKER", help="A name or an id.")],
    file: Archive,
    collection: options.Collection = None,
) -> None:
    """Give a person their data: record, consent, audio and audit entries. It is not encrypted."""
    from app.services.keys.access import COMMAND_LINE

    with open_services(create=False) as services:
        services.exporter.export_person(COMMAND_LINE, file, collection or "default", speaker)
    say(f"Exported {speaker} to {file}.")


def import_(file: Archive) -> None:
    """Add the speakers of an archive, all or none."""
    from app.services.keys.access import COMMAND_LINE

    with open_services() as services:
        services.registry.get()  # a missing default engine is told before anything changes
        with progress("Checking") as on_progress:
            result = services.importer.import_(COMMAND_LINE, file, on_progress)
        kept = f" Left {result.present} already here unchanged." if result.present else ""
        kept += f" Left out {result.opted_out} who opted out." if result.opted_out else ""
        say(f"Imported {counted(result.added, 'speaker')}.{kept}")
        with progress("Building voiceprints") as on_progress:
            services.models.rebuild(None, on_progress)
