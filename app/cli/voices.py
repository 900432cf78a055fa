"""`voiceid voices list|name|unlink|delete`"""

from typing import Annotated

from typer import Argument

from app.cli import options
from app.cli.connect import connect
from app.cli.output import clock, confirm_erasing, note, print_json, print_table, say

Id = Annotated[str, Argument(metavar="VOICE", help="An id from `voiceid voices list`.")]


def list_voices(
    collection: options.Collection = None,
    as_json: options.AsJson = False,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """List the voices that have no name yet, most heard first."""
    with connect(url, key, collection) as client:
        voices = client.voices()
    if as_json:
        return print_json(voices)
    if not voices:
        return note("There are no voices without a name.")
    rows = [
        [v.id, clock(v.seconds), v.num_recordings, f"{r.name} at {clock(r.start)}"]
        for v in voices
        for r in v.recordings[:1]
    ]
    return print_table(["Id", "Talk time", "Recordings", "Heard in"], rows)


def name(
    voice: Id,
    name: Annotated[str, Argument(metavar="NAME", help="A new name, or an enrolled one.")],
    consent: options.Consent = None,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Name a voice, in every recording at once."""
    with connect(url, key) as client:
        speaker = client.name_voice(voice, name, consent=consent)
    say(f"{speaker.name}: named (id {speaker.id})")


def unlink(
    voice: Annotated[str, Argument(metavar="VOICE", help="The id of a voice or a speaker.")],
    recording: Annotated[str, Argument(metavar="RECORDING", help="Where it is someone else.")],
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Undo a wrong link: in this recording, it becomes a new voice."""
    with connect(url, key) as client:
        client.unlink_voice(recording, voice)
    say(f"{voice}: unlinked")


def delete(
    voice: Id, yes: options.Yes = False, url: options.Url = None, key: options.Key = None
) -> None:
    """Erase a voice, with its excerpt."""
    if not yes:
        confirm_erasing(f"the voice {voice}")
    with connect(url, key) as client:
        client.delete_voice(voice)
    say(f"{voice}: deleted")
