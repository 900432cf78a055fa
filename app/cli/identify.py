"""`voiceid identify`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from app.cli import options
from app.cli.connect import connect
from app.cli.exits import Exit
from app.cli.files import expand
from app.cli.output import map_with_progress, note, print_csv, print_json, print_table
from voiceid import VoiceIdError

if TYPE_CHECKING:
    from voiceid.answers import Identification

type Result = Identification | VoiceIdError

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
    focus: options.Focus = False,
    jobs: options.Jobs = options.DEFAULT_JOBS,
    as_json: options.AsJson = False,
    as_csv: options.AsCsv = False,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Name the person in each recording."""
    options.require_one_format(as_json, as_csv)
    files = expand(paths)
    from voiceid.bulk import is_about_input

    def identify_one(file: Path) -> Result:
        try:
            return client.identify(
                file,
                among=among,
                engine=engine,
                max_false_match_rate=max_false_match_rate,
                top_k=top_k,
                channel=channel,
                ranges=ranges,
                focus=focus,
            )
        except VoiceIdError as error:
            if not is_about_input(error):
                raise
            note(f"Refused {file}: {error.detail}")
            return error

    with connect(url, key, collection, preload=[engine]) as client:
        results = map_with_progress("Identifying", identify_one, files, jobs)
    named = dict(zip(map(str, files), results, strict=True))
    answers = {file: one for file, one in named.items() if not isinstance(one, VoiceIdError)}
    if as_json:
        print_json([{"file": file, **_document(result)} for file, result in named.items()])
    elif as_csv:
        print_csv(CSV_HEADER, ([file, *_csv_row(result)] for file, result in named.items()))
    elif answers:
        print_table(TABLE_HEADER, ([file, *_table_row(one)] for file, one in answers.items()))
    _note_gaps(list(answers.values()))
    if len(answers) < len(files):
        raise typer.Exit(Exit.REFUSED)


def _document(result: Result) -> dict[str, object]:
    if isinstance(result, VoiceIdError):
        return {"error": {"code": result.code, "detail": result.detail}}
    return result.model_dump(mode="json")


def _table_row(answer: Identification) -> list[str]:
    row = [answer.speaker.name if answer.speaker else "(unknown)"]
    for best in answer.candidates[:1]:
        row += [best.name, f"{best.score:.3f}", f"{best.false_match_rate:.2g}"]
    return row


def _csv_row(result: Result) -> list[object]:
    if isinstance(result, VoiceIdError):
        return [None] * 5 + [result.code]
    speaker, best = result.speaker, next(iter(result.candidates), None)
    closest = (best.name, best.score, best.false_match_rate) if best else (None,) * 3
    return [speaker and speaker.name, speaker and speaker.id, *closest, None]


def _note_gaps(answers: list[Identification]) -> None:
    skipped = {one.name: one.reason for answer in answers for one in answer.skipped}
    for name, reason in skipped.items():
        note(f"Not searched: {name}. {reason}")
    if answers and not skipped and not answers[0].candidates:
        note("Nobody is enrolled in this collection. Start with `voiceid enroll NAME FILE`.")
