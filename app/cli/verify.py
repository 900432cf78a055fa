"""`voiceid verify`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from app.cli import options
from app.cli.connect import connect
from app.cli.exits import Exit
from app.cli.output import print_json, say


def verify(
    speaker: Annotated[str, Argument(metavar="SPEAKER", help="A name or an id.")],
    file: Annotated[Path, Argument(metavar="FILE", help="A recording of one person.")],
    collection: options.Collection = None,
    engine: options.Engine = None,
    max_false_match_rate: options.MaxFalseMatchRate = None,
    channel: options.Channel = None,
    ranges: options.Ranges = None,
    focus: options.Focus = False,
    as_json: options.AsJson = False,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Check a recording against one speaker. Exits with 1 if it is not them."""
    with connect(url, key, collection, preload=[engine]) as client:
        answer = client.verify(
            speaker,
            file,
            engine=engine,
            max_false_match_rate=max_false_match_rate,
            channel=channel,
            ranges=ranges,
            focus=focus,
        )
    if as_json:
        print_json(answer)
    else:
        say(
            f"{'Match' if answer.match else 'No match'} (score {answer.score:.3f}, "
            f"false match rate {answer.false_match_rate:.2g}, engine {answer.engine})"
        )
    if not answer.match:
        raise typer.Exit(Exit.NO_MATCH)
