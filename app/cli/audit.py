"""`voiceid audit`"""

from typing import Annotated

from typer import Option

from app.cli import options
from app.cli.local import open_services
from app.cli.output import print_csv, print_json, print_table, timestamp

FIELDS = ("at", "actor", "action", "collection", "speaker_id")


def audit(
    speaker: Annotated[str | None, Option(metavar="ID", help="Only this speaker.")] = None,
    as_json: options.AsJson = False,
    as_csv: options.AsCsv = False,
) -> None:
    """Show who enrolled, changed, verified, deleted or exported which speaker."""
    options.require_one_format(as_json, as_csv)
    from app.storage.events import trail

    with open_services() as services, services.database.read() as connection:
        rows = [
            (timestamp(event.at), event.actor, event.action, event.collection, event.speaker_id)
            for event in trail(connection, speaker)
        ]
    if as_json:
        print_json([dict(zip(FIELDS, row, strict=True)) for row in rows])
    elif as_csv:
        print_csv(FIELDS, rows)
    else:
        print_table(["Time", "Who", "Action", "Collection", "Speaker"], rows)
