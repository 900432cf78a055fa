"""`voiceid timeline`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from app.cli import options
from app.cli.connect import connect
from app.cli.output import clock, note, print_csv, print_json, print_table, printable, progress, say

if TYPE_CHECKING:
    from voiceid.answers import Recording, Timeline
    from voiceid.options import TimelineOptions

STEPS = 100


def timeline(
    file: Annotated[Path, Argument(metavar="FILE", help="A meeting, a call or an interview.")],
    voices: Annotated[
        int | None, Option(min=1, metavar="NUMBER", help="How many people speak, if you know.")
    ] = None,
    exclusive: Annotated[bool, Option("--exclusive", help="One voice at a time.")] = False,
    transcript: Annotated[
        Path | None,
        Option(metavar="FILE", help="Print this Whisper JSON, SRT or WebVTT file, with names."),
    ] = None,
    split: Annotated[
        bool, Option("--split", help="Cut the transcript's segments where speakers change.")
    ] = False,
    collection: options.Collection = None,
    engine: options.Engine = None,
    max_false_match_rate: options.MaxFalseMatchRate = None,
    among: options.Among = None,
    channel: options.ChannelOrEach = None,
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
    if split and not transcript:
        raise BadParameter("--split needs --transcript.")
    with (
        connect(url, key, collection, streaming=sys.stderr.isatty(), preload=[engine]) as client,
        progress(file.name) as show,
    ):
        how: TimelineOptions = {
            "voices": voices,
            "exclusive": exclusive,
            "engine": engine,
            "max_false_match_rate": max_false_match_rate,
            "among": among,
            "channel": channel,
            "ranges": ranges,
            "on_progress": lambda state: show(int(state.done * STEPS), STEPS),
        }
        answer: Timeline | str
        if transcript:
            answer = client.label_transcript(file, transcript, split=split, **how)
        else:
            answer = client.rttm(file, **how) if as_rttm else client.timeline(file, **how)
    if isinstance(answer, str):
        print_file(answer)
    elif as_json:
        print_json(answer)
    else:
        print_turns(answer, as_csv=as_csv)


def print_file(text: str) -> None:
    """Byte for byte into a file or a pipe, and without control characters on a terminal."""
    if sys.stdout.isatty():
        print("\n".join(map(printable, text.expandtabs().splitlines())))
    else:
        sys.stdout.buffer.write(text.encode())


def print_turns(answer: Timeline | Recording, *, as_csv: bool) -> None:
    for skipped in answer.skipped:
        note(f"Skipped {skipped.name}: {skipped.reason}")
    if not answer.overlap_detection:
        note("Overlap was not looked for. That needs `voiceid models pull segmentation`.")
    more = ["label"] if all(turn.channel is None for turn in answer.turns) else ["channel", "label"]
    columns = ["start", "end", *more]
    rows = [[getattr(turn, column) for column in columns] for turn in answer.turns]
    if as_csv:
        print_csv(columns, rows)
        return
    print_table(
        [column.capitalize() for column in columns],
        ([clock(start), clock(end), *rest] for start, end, *rest in rows),
    )
    say("")
    print_table(["Voice", "Talk time"], ([v.label, clock(v.seconds)] for v in answer.voices))
