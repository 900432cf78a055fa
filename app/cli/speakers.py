"""`voiceid speakers list|delete`"""

import sys
from typing import Annotated

from typer import Argument, Option, confirm

from app.cli import options
from app.cli.output import note, print_csv, print_json, print_table, printable, say


def list_speakers(
    collection: options.Collection = None,
    search: Annotated[
        str | None, Option(metavar="TEXT", help="Only names that hold this text.")
    ] = None,
    as_json: options.AsJson = False,
    as_csv: options.AsCsv = False,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """List a collection's speakers, oldest first."""
    options.require_one_format(as_json, as_csv)
    from app.cli.client import with_api

    speakers = with_api(url, key, lambda api: api.speakers(collection=collection, search=search))
    rows = [
        [s["name"], len(s["samples"]), s["speech_seconds"], s["created_at"][:10], s["id"]]
        for s in speakers
    ]
    if as_json:
        print_json(speakers)
    elif as_csv:
        print_csv(["name", "samples", "speech_seconds", "enrolled", "id"], rows)
    elif speakers:
        print_table(["Name", "Samples", "Speech (s)", "Enrolled", "Id"], rows)
    else:
        note("There are no speakers to list.")


def delete(
    speakers: Annotated[list[str], Argument(metavar="SPEAKER", help="Names or ids.")],
    collection: options.Collection = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first in a terminal.")] = False,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Erase speakers, with their audio and every voiceprint."""
    if not yes and sys.stdin.isatty():
        confirm(printable(f"Erase {', '.join(speakers)} for good?"), abort=True, err=True)
    from app.cli.client import Api, with_api

    async def erase(api: Api) -> None:
        # All are looked up first, so that a mistyped name erases nobody.
        found = {await api.speaker_id(speaker, collection): speaker for speaker in speakers}
        for speaker_id, speaker in found.items():
            await api.request("DELETE", f"/speakers/{speaker_id}")
            say(f"{speaker}: deleted")

    with_api(url, key, erase)
