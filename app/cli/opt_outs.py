"""`voiceid opt-outs add|lift`"""

from typing import Annotated

from typer import Argument

from app.cli import options
from app.cli.connect import connect
from app.cli.output import confirm_erasing, say

Name = Annotated[str, Argument(metavar="NAME", help="The person's name, as it is enrolled.")]


def add(
    name: Name,
    collection: options.Collection = None,
    yes: options.Yes = False,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Erase a speaker, and refuse to enroll the name again."""
    if not yes:
        confirm_erasing(name)
    with connect(url, key, collection) as client:
        client.opt_out(name)
    say(f"{name}: opted out")


def lift(
    name: Name,
    collection: options.Collection = None,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Allow a name to be enrolled again."""
    with connect(url, key, collection) as client:
        client.lift_opt_out(name)
    say(f"{name}: may be enrolled again")
