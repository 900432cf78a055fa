"""`voiceid collections list|create|set|delete`"""

from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from app.cli import options
from app.cli.connect import connect
from app.cli.output import confirm_erasing, counted, note, print_json, print_table, say

Name = Annotated[str, Argument(metavar="NAME", help="The collection.")]


def list_collections(
    as_json: options.AsJson = False, url: options.Url = None, key: options.Key = None
) -> None:
    """List the collections and their sizes."""
    with connect(url, key) as client:
        collections = client.collections()
    if as_json:
        print_json(collections)
    else:
        print_table(["Name", "Speakers"], ([one.name, one.speakers] for one in collections))


def create(name: Name, url: options.Url = None, key: options.Key = None) -> None:
    """Create an empty collection, unless it exists."""
    with connect(url, key) as client:
        collection = client.create_collection(name)
    say(f"{collection.name}: {counted(collection.speakers, 'speaker')}")


def set_policies(
    name: Name,
    max_false_match_rate: Annotated[
        str | None, Option(metavar="RATE", help="For requests that give none; or `none`.")
    ] = None,
    keep_audio: Annotated[bool | None, Option(help="Keep enrollment audio, or erase it.")] = None,
    require_consent: Annotated[bool | None, Option(help="Enrolling needs --consent.")] = None,
    retention_days: Annotated[
        str | None, Option(metavar="DAYS", help="Erase what is unused for this long; or `none`.")
    ] = None,
    max_failed_verifications: Annotated[
        str | None, Option(metavar="NUMBER", help="For each speaker in an hour; or `none`.")
    ] = None,
    yes: options.Yes = False,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Change a collection's policies, and show them all."""
    switches = {"keep_audio": keep_audio, "require_consent": require_consent}
    numbers = {
        "max_false_match_rate": max_false_match_rate,
        "retention_days": retention_days,
        "max_failed_verifications": max_failed_verifications,
    }
    changes: Any = {policy: on for policy, on in switches.items() if on is not None}
    changes |= {policy: _number(text) for policy, text in numbers.items() if text is not None}
    with connect(url, key) as client:
        old = client.get_collection(name)  # a mistyped name must not pass for a change
        if keep_audio is False and old.keep_audio:
            note("Without their audio, people must enroll again for any engine installed later.")
            if not yes:
                confirm_erasing(f"the audio of {counted(old.speakers, 'speaker')}")
        if changes.get("retention_days") and not yes:
            confirm_erasing(f"whatever is unused for {retention_days} days")
        new = client.set_policies(name, **changes)
    values = new.model_dump(exclude={"name", "speakers"}).items()
    print_table(["Policy", "Value"], ([policy, str(value).lower()] for policy, value in values))


def _number(text: str) -> float | None:
    try:
        return None if text.lower() == "none" else int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise BadParameter(f"{text!r} is neither a number nor `none`.") from None


def delete(
    name: Name, yes: options.Yes = False, url: options.Url = None, key: options.Key = None
) -> None:
    """Erase a collection, with all its speakers."""
    with connect(url, key) as client:
        if not yes:
            size = counted(client.get_collection(name).speakers, "speaker")
            confirm_erasing(f"{name} and its {size}")
        client.delete_collection(name)
    say(f"{name}: deleted")
