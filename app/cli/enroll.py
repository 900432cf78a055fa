"""`voiceid enroll`"""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, BadParameter, Option

from app.audio.folders import speaker_folders
from app.cli import options
from app.cli.connect import connect
from app.cli.exits import Exit
from app.cli.files import expand
from app.cli.output import counted, map_with_progress, note, print_json, say
from app.errors import AppError, Problem

if TYPE_CHECKING:
    from voiceid.bulk import Outcome


def enroll(
    name: Annotated[str | None, Argument(metavar="NAME", help="Whose voice it is.")] = None,
    files: Annotated[
        list[Path] | None, Argument(metavar="FILE", help="Recordings, or folders of them.")
    ] = None,
    folder: Annotated[
        Path | None, Option(metavar="DIR", help="Enroll each subfolder as a person of that name.")
    ] = None,
    metadata: Annotated[
        str | None, Option(metavar="JSON", help="An object to keep with a new speaker.")
    ] = None,
    force: Annotated[
        bool,
        Option("--force", help="Keep audio that is too short or seems to be another person's."),
    ] = False,
    consent: options.Consent = None,
    watchlist: Annotated[
        str | None, Option(metavar="NAME", help="Refuse a voice that is in this collection.")
    ] = None,
    collection: options.Collection = None,
    engine: options.Engine = None,
    channel: options.Channel = None,
    ranges: options.Ranges = None,
    jobs: options.Jobs = options.DEFAULT_JOBS,
    as_json: options.AsJson = False,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Enroll a person or a folder of people, or add to them."""
    people = _people(name, files, folder)
    from voiceid.bulk import enroll_files

    def enroll_one(person: str) -> Outcome:
        outcome = enroll_files(
            client,
            person,
            people[person],
            skip_complete=folder is not None,
            metadata=metadata,
            consent=consent,
            watchlist=watchlist,
            engine=engine,
            channel=channel,
            ranges=ranges,
            force=force,
        )
        if not as_json:
            _print_outcome(outcome)
        _note_refusals(outcome)
        return outcome

    with connect(url, key, collection, preload=[engine]) as client:
        outcomes = map_with_progress("Enrolling", enroll_one, list(people), jobs)
    if as_json:
        print_json([_document(outcome) for outcome in outcomes])
    if folder:
        _note_totals(outcomes)
    if any(outcome.refusals for outcome in outcomes):
        raise typer.Exit(Exit.REFUSED)


def _people(
    name: str | None, files: list[Path] | None, folder: Path | None
) -> dict[str, list[Path]]:
    if name is not None and files and not folder:
        return {name: expand(files)}
    if name is not None or not folder:
        raise BadParameter("Give a NAME and at least one FILE, or else --folder.")
    people = speaker_folders(folder)
    if not people:
        raise AppError(
            Problem.INVALID_REQUEST,
            f"{folder} has no subfolder with recordings. Give each person a subfolder, or enroll "
            "one person with `voiceid enroll NAME DIR`.",
        )
    return people


def _print_outcome(outcome: Outcome) -> None:
    speaker = outcome.speaker
    if speaker is None:
        return
    holding = f"{counted(len(speaker.samples), 'sample')}, {speaker.speech_seconds:.1f} s"
    status = "already enrolled" if outcome.status == "unchanged" else outcome.status
    say(f"{speaker.name}: {status} ({holding} of speech, id {speaker.id})")
    if outcome.status != "unchanged":
        for message in dict.fromkeys(advice.message for advice in speaker.advice):
            say(f"  {message}")


def _note_refusals(outcome: Outcome) -> None:
    for refusal in outcome.refusals:
        first, *others = refusal.files
        more = f" and {counted(len(others), 'more file')}" if others else ""
        note(f"Refused {first}{more}: {refusal.error.detail}")


def _note_totals(outcomes: list[Outcome]) -> None:
    people = Counter(outcome.status for outcome in outcomes)
    refused = sum(len(refusal.files) for outcome in outcomes for refusal in outcome.refusals)
    note(
        f"{people['enrolled']} enrolled, {people['extended']} extended, "
        f"{people['unchanged']} already enrolled, {counted(refused, 'file')} refused."
    )


def _document(outcome: Outcome) -> dict[str, object]:
    return {
        "name": outcome.name,
        "status": outcome.status,
        "speaker": outcome.speaker,
        "refused": [
            {"file": str(file), "code": refusal.error.code, "detail": refusal.error.detail}
            for refusal in outcome.refusals
            for file in refusal.files
        ],
    }
