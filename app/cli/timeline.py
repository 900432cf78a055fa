"""`voiceid timeline`"""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from app.cli import options
from app.cli.output import note, print_csv, print_json, print_table, printable, progress, say

STEPS = 100


def timeline(
    file: Annotated[Path, Argument(metavar="FILE", help="A meeting, a call or an interview.")],
    voices: Annotated[
        int | None, Option(min=1, metavar="NUMBER", help="How many people speak, if you know.")
    ] = None,
    transcript: Annotated[
        Path | None,
        Option(metavar="FILE", help="Print this Whisper JSON, SRT or WebVTT file, with names."),
    ] = None,
    collection: options.Collection = None,
    engine: options.Engine = None,
    max_false_match_rate: options.MaxFalseMatchRate = None,
    among: options.Among = None,
    channel: Annotated[
        str | None,
        Option(metavar="NUMBER", help="Use only this channel, from 0, or `each` one apart."),
    ] = None,
    ranges: options.Ranges = None,
    as_json: options.AsJson = False,
    as_csv: options.AsCsv = False,
    as_rttm: Annotated[bool, Option("--rttm", help="Print RTTM.")] = False,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Say who spoke when."""
    if sum([as_json, as_csv, as_rttm, transcript is not None]) > 1:
        raise BadParameter("Choose one of --json, --csv, --rttm and --transcript.")
    fields = {
        "voices": voices,
        "collection": collection,
        "engine": engine,
        "max_false_match_rate": max_false_match_rate,
        "among": among,
        "channel": channel,
        "ranges": ranges,
        "format": "rttm" if as_rttm else None,
    }
    files = [("audio", file), *([("transcript", transcript)] if transcript else [])]
    from app.cli.client import with_api

    with progress(file.name) as show:
        text = with_api(
            url,
            key,
            lambda api: api.follow(
                "/timeline", fields, files, lambda done: show(int(done * STEPS), STEPS)
            ),
        )
    if as_rttm or transcript:
        _print_file(text)
    elif as_json:
        print_json(json.loads(text))
    else:
        _print_turns(json.loads(text), as_csv=as_csv)


def _print_file(text: str) -> None:
    """Byte for byte into a file or a pipe, and without control characters on a terminal."""
    if sys.stdout.isatty():
        print("\n".join(map(printable, text.expandtabs().splitlines())))
    else:
        sys.stdout.buffer.write(text.encode())


def _print_turns(answer: dict[str, Any], *, as_csv: bool) -> None:
    for skipped in answer["skipped"]:
        note(f"Skipped {skipped['name']}: {skipped['reason']}")
    turns = answer["turns"]
    more = ["label"] if all(turn["channel"] is None for turn in turns) else ["channel", "label"]
    if as_csv:
        columns = ["start", "end", *more]
        print_csv(columns, ([turn[column] for column in columns] for turn in turns))
        return
    print_table(
        ["Start", "End", *map(str.capitalize, more)],
        ([_clock(t["start"]), _clock(t["end"]), *(t[column] for column in more)] for t in turns),
    )
    say("")
    print_table(
        ["Voice", "Talk time"],
        ([voice["label"], _clock(voice["seconds"])] for voice in answer["voices"]),
    )


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"
