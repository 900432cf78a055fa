"""`voiceid recordings add|list|show|delete`"""

import hashlib
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, BadParameter, Option

import voiceid
from app.cli import options
from app.cli.connect import connect
from app.cli.exits import Exit
from app.cli.files import expand
from app.cli.output import (
    clock,
    confirm_erasing,
    counted,
    note,
    print_json,
    print_table,
    progress,
    say,
)
from app.cli.timeline import print_file, print_turns

if TYPE_CHECKING:
    from voiceid.answers import RecordingSummary
    from voiceid.options import RecordingOptions

POLL_SECONDS = 0.3
TRANSCRIPT_SUFFIXES = (".srt", ".vtt")

Id = Annotated[str, Argument(metavar="ID", help="From `voiceid recordings list`.")]


def add(
    paths: Annotated[list[Path], Argument(metavar="FOLDER", help="Folders, or single files.")],
    keep_audio: Annotated[bool, Option("--keep-audio", help="Keep the files, to play.")] = False,
    wait: Annotated[bool, Option(help="Wait until all are done.")] = True,
    collection: options.Collection = None,
    engine: options.Engine = None,
    max_false_match_rate: options.MaxFalseMatchRate = None,
    channel: options.ChannelOrEach = None,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Add recordings to the archive. Those that it has are skipped, so this can be run again.

    An .srt or .vtt file of the same name is taken for a recording's transcript.
    """
    from voiceid.bulk import is_about_input

    files, found, skipped, failed = expand(paths), {}, 0, 0
    how: RecordingOptions = {
        "keep_audio": keep_audio,
        "engine": engine,
        "max_false_match_rate": max_false_match_rate,
        "channel": channel,
    }
    with connect(url, key, collection, working=wait) as client:
        client.create_collection(client.collection)
        with progress("Sending") as report:
            for done, file in enumerate(files, 1):
                try:
                    had = _stored_copy(client, file)
                    found[file] = had or _send(client, file, how)
                    skipped += bool(had)
                except voiceid.VoiceIdError as error:
                    if not is_about_input(error):
                        raise
                    note(f"Refused {file}: {error.detail}")
                    failed += 1
                report(done, len(files))
        if wait:
            failed += _wait_for(client, found)
    say(f"Added {counted(len(found) - skipped, 'recording')}, and skipped {skipped} already there.")
    if failed:
        raise typer.Exit(Exit.REFUSED)


def _stored_copy(client: voiceid.Client, file: Path) -> RecordingSummary | None:
    if not file.is_file():
        return None  # sending it will say what is wrong
    with file.open("rb") as opened:
        digest = hashlib.file_digest(opened, "sha256").hexdigest()
    return next(iter(client.recordings(sha256=digest)), None)


def _send(client: voiceid.Client, file: Path, how: RecordingOptions) -> RecordingSummary:
    beside = (file.with_suffix(suffix) for suffix in TRANSCRIPT_SUFFIXES)
    transcript = next((path for path in beside if path.is_file()), None)
    while True:
        try:
            return client.add_recording(file, transcript=transcript, **how)
        except voiceid.VoiceIdError as error:
            if error.code != "overloaded":  # a full queue is waited for, however long
                raise


def _wait_for(client: voiceid.Client, found: dict[Path, RecordingSummary]) -> int:
    """Returns the number that failed."""
    failed = 0
    with progress("Listening") as report:
        for done, (file, recording) in enumerate(found.items()):
            while recording.is_pending:
                report(done + recording.progress, len(found))
                time.sleep(POLL_SECONDS)
                recording = client.get_recording(recording.id)
            if recording.error:
                note(f"Failed {file} (id {recording.id}): {recording.error.detail}")
                failed += 1
    return failed


def list_recordings(
    speaker: Annotated[
        str | None, Option(metavar="NAME", help="Say where this speaker, or voice id, is heard.")
    ] = None,
    collection: options.Collection = None,
    as_json: options.AsJson = False,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """List recordings, newest first."""
    with connect(url, key, collection) as client:
        known = client.find_speaker(speaker) if speaker else None
        voice_id = known.id if known else speaker
        found = client.recordings(voice=voice_id)
    if as_json:
        print_json(found)
    elif not found:
        note(f"{speaker} is not heard in any recording." if speaker else "There are no recordings.")
    elif speaker:
        heard = [(one, v) for one in found for v in one.voices if v.voice_id == voice_id]
        rows = [[one.name, clock(v.start), clock(v.seconds), one.id] for one, v in heard]
        print_table(["Recording", "First heard", "Talk time", "Id"], rows)
    else:
        rows = [[r.name, r.status, ", ".join(v.label for v in r.voices), r.id] for r in found]
        print_table(["Recording", "Status", "Voices", "Id"], rows)


def show(
    recording_id: Id,
    as_json: options.AsJson = False,
    as_rttm: Annotated[bool, Option("--rttm", help="Print RTTM.")] = False,
    transcript: Annotated[bool, Option("--transcript", help="Print it, with names.")] = False,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Say who spoke when, with today's names."""
    if as_json + as_rttm + transcript > 1:
        raise BadParameter("Choose one of --json, --rttm and --transcript.")
    with connect(url, key) as client:
        if as_rttm or transcript:
            text = client.recording_text(recording_id, "rttm" if as_rttm else "transcript")
            return print_file(text)
        recording = client.get_recording(recording_id)
    if as_json:
        return print_json(recording)
    if recording.status != "done":
        return say(recording.error.detail if recording.error else f"It is {recording.status}.")
    return print_turns(recording, as_csv=False)


def delete(
    recording_id: Id, yes: options.Yes = False, url: options.Url = None, key: options.Key = None
) -> None:
    """Erase a recording, and the voices with no name that are heard nowhere else."""
    with connect(url, key) as client:
        if not yes:
            confirm_erasing(client.get_recording(recording_id).name)
        client.delete_recording(recording_id)
    say(f"{recording_id}: deleted")
