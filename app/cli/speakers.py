"""`voiceid speakers list|delete|merge`"""

from typing import Annotated

from typer import Argument, Option

from app.cli import options
from app.cli.connect import connect
from app.cli.output import confirm_erasing, note, print_csv, print_json, print_table, say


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
    with connect(url, key, collection) as client:
        speakers = client.speakers(search=search)
    rows = [[s.name, len(s.samples), s.speech_seconds, s.created_at.date(), s.id] for s in speakers]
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
    yes: options.Yes = False,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Erase speakers, with their audio and every voiceprint."""
    if not yes:
        confirm_erasing(", ".join(speakers))
    with connect(url, key, collection) as client:
        # All are looked up first, so that a mistyped name erases nobody.
        found = [(given, client.get_speaker(given)) for given in speakers]
        for given, speaker in {pair[1].id: pair for pair in found}.values():
            client.delete_speaker(speaker)
            say(f"{given}: deleted")


def merge(
    speaker: Annotated[str, Argument(metavar="SPEAKER", help="The name or id that stays.")],
    other: Annotated[str, Argument(metavar="OTHER", help="The same person, under another name.")],
    collection: options.Collection = None,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Give a speaker another's samples and turns."""
    with connect(url, key, collection) as client:
        merged = client.merge_speakers(speaker, other)
    say(f"{merged.name}: merged with {other}")
