"""`voiceid identify`"""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from app.cli import options
from app.cli.exits import Exit
from app.cli.files import can_carry_on, expand
from app.cli.output import note, print_csv, print_json, print_table
from app.errors import AppError

Answer = dict[str, Any]

TABLE_HEADER = ("File", "Speaker", "Closest", "Score", "False match rate")
CSV_HEADER = ("file", "speaker", "speaker_id", "closest", "score", "false_match_rate", "error")


def identify(
    paths: Annotated[
        list[Path], Argument(metavar="FILE_OR_FOLDER", help="Recordings of one person each.")
    ],
    collection: options.Collection = None,
    among: options.Among = None,
    engine: options.Engine = None,
    max_false_match_rate: options.MaxFalseMatchRate = None,
    top_k: Annotated[
        int | None, Option(min=1, metavar="NUMBER", help="Candidates in the JSON, if not 5.")
    ] = None,
    channel: options.Channel = None,
    ranges: options.Ranges = None,
    jobs: options.Jobs = options.DEFAULT_JOBS,
    as_json: options.AsJson = False,
    as_csv: options.AsCsv = False,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Name the person in each recording."""
    options.require_one_format(as_json, as_csv)
    files = expand(paths)
    fields = {
        "collection": collection,
        "among": among,
        "engine": engine,
        "max_false_match_rate": max_false_match_rate,
        "top_k": top_k,
        "channel": channel,
        "ranges": ranges,
    }
    from app.cli.client import Api, with_api
    from app.cli.parallel import each

    async def identify_one(api: Api, file: Path) -> Answer:
        try:
            return {"file": str(file), **await api.json("POST", "/identify", fields, [file])}
        except AppError as error:
            if not can_carry_on(error):
                raise
            note(f"Refused {file}: {error.detail}")
            return {
                "file": str(file),
                "error": {"code": error.problem.code, "detail": error.detail},
            }

    answers = with_api(
        url, key, lambda api: each("Identifying", files, lambda f: identify_one(api, f), jobs)
    )
    heard = [answer for answer in answers if "error" not in answer]
    if as_json:
        print_json(answers)
    elif as_csv:
        print_csv(CSV_HEADER, map(_csv_row, answers))
    elif heard:
        print_table(TABLE_HEADER, map(_table_row, heard))
    _note_gaps(heard)
    if len(heard) < len(answers):
        raise typer.Exit(Exit.REFUSED)


def _table_row(answer: Answer) -> list[str | None]:
    row = [answer["file"], answer["speaker"]["name"] if answer["speaker"] else "(unknown)"]
    for best in answer["candidates"][:1]:
        row += [best["name"], f"{best['score']:.3f}", f"{best['false_match_rate']:.2g}"]
    return row


def _csv_row(answer: Answer) -> list[object]:
    speaker = answer.get("speaker") or {}
    best: Answer = next(iter(answer.get("candidates", [])), {})
    return [
        answer["file"],
        speaker.get("name"),
        speaker.get("id"),
        best.get("name"),
        best.get("score"),
        best.get("false_match_rate"),
        answer.get("error", {}).get("code"),
    ]


def _note_gaps(answers: list[Answer]) -> None:
    skipped = {one["name"]: one["reason"] for answer in answers for one in answer["skipped"]}
    for name, reason in skipped.items():
        note(f"Not searched: {name}. {reason}")
    if answers and not skipped and not answers[0]["candidates"]:
        note("Nobody is enrolled in this collection. Start with `voiceid enroll NAME FILE`.")
