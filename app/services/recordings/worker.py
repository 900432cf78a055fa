"""Works on a queued recording. A worker holds it by a lease, which its heartbeats renew."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from tempfile import TemporaryFile

from sqlalchemy import Connection

from app.audio.selection import Selection
from app.diarization.progress import Resumable, progress
from app.errors import OUT_OF_SPACE, AppError, Problem
from app.formats.entries import Analysis
from app.services.intake import Upload
from app.services.jobs import JobQueue
from app.services.keys.access import Caller
from app.services.recordings.erasure import erase_file
from app.services.recordings.excerpts import longest_turns, prepare_excerpt
from app.services.recordings.files import read_file
from app.services.recordings.linking import ACTOR, Linker, linking_lock
from app.services.recordings.timelines import TimelineService
from app.storage import collections, recordings
from app.storage.database import Database
from app.storage.recordings import StoredRecording
from voiceid.answers import AudioQuality, Failure

HEARTBEAT_SECONDS = 1
LEASE = timedelta(seconds=30)
MAX_ATTEMPTS = 10  # or a file that crashes its worker would crash them all, for ever
MAX_PAUSE_SECONDS = 2  # between steps, so that steady requests only slow the work down
TEMPORARY = {503, 507}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RecordingWorker:
    database: Database
    timelines: TimelineService
    linker: Linker
    jobs: JobQueue
    is_serving: Callable[[], bool]

    def __call__(self, recording_id: str) -> None:
        if not (recording := self._lease(recording_id)):
            return
        try:
            self._work_on(recording)
        except Exception as error:
            failure = _failure(error)
            with self.database.write(use_reserve=True) as connection:
                if failure:
                    _end(connection, recording, status="failed", error=failure)
                else:
                    _release(connection, recording)
        with self.database.read() as connection:
            is_spent = recording_id in recordings.with_spent_audio(connection)
        if is_spent:
            erase_file(self.database, recording_id)

    def requeue_lost(self) -> None:
        """Those whose worker has died, or whose job never reached one."""
        now = datetime.now(UTC)
        with self.database.read() as connection:
            ids = recordings.untouched_since(connection, "running", now - LEASE)
            ids += recordings.untouched_since(connection, "queued", now)
        if ids:
            self.jobs.submit(*(("recording", id_) for id_ in ids))

    def _lease(self, recording_id: str) -> StoredRecording | None:
        with self.database.write(use_reserve=True) as connection:
            recording = recordings.get(connection, recording_id)
            if not recording or recording.status not in recordings.PENDING:
                return None
            if recording.status == "running" and recording.heartbeat_at > datetime.now(UTC) - LEASE:
                return None
            attempts = recording.attempts + 1
            recordings.update(connection, recording_id, {}, status="running", attempts=attempts)
        return replace(recording, attempts=attempts)

    def _work_on(self, recording: StoredRecording) -> None:
        if recording.attempts > MAX_ATTEMPTS:
            detail = f"{MAX_ATTEMPTS} workers died on this recording. Check their memory and logs."
            raise AppError(Problem.INTERNAL_ERROR, detail)
        last_beat = time.monotonic()
        with closing(self._steps(recording)) as steps:
            for step in steps:
                resume_at = time.monotonic() + MAX_PAUSE_SECONDS
                while self.is_serving() and time.monotonic() < resume_at:
                    time.sleep(0.02)
                if self.jobs.stopping.is_set():
                    raise AppError(Problem.OVERLOADED, "The worker is stopping.")
                if time.monotonic() > last_beat + HEARTBEAT_SECONDS:
                    with self.database.write(use_reserve=True) as connection:
                        if not _update(connection, recording, progress=min(step.done, 0.99)):
                            return
                    last_beat = time.monotonic()

    def _steps(self, recording: StoredRecording) -> Resumable[None]:
        request, recognition = recording.request, self.timelines.recognition
        scope = recognition.scope(
            Caller(ACTOR),
            collection=recording.collection,
            **request.model_dump(include={"among", "engine", "max_false_match_rate"}),
        )
        with self.database.read() as connection:
            keep_audio = collections.policies_of(connection, scope.collection).keep_audio
            has_transcript = recordings.has_transcript(connection, recording.id)
        with ExitStack() as files:
            file = files.enter_context(TemporaryFile())
            for chunk in read_file(self.database, recording):
                file.write(chunk)
                yield progress("decoding", 0)
            selection = Selection(
                request.channel, request.ranges, request.encoding, request.sample_rate
            )
            heard = yield from self.timelines.diarize(
                scope, Upload(file, selection), files, request.voices, request.each_channel
            )
            spans = heard.spans(exclusive=request.exclusive or has_transcript)
            excerpts = {}
            for voice in dict.fromkeys(span[0] for span in spans):
                if speech := longest_turns(heard, voice):
                    excerpts[voice] = prepare_excerpt(
                        speech,
                        scope.recognizer,
                        recognition.registry,
                        self.database,
                        keep_audio=keep_audio,
                    )
                yield progress("naming", 0)
        with linking_lock(self.database):
            links, skipped = self.linker.decide(scope, excerpts)
            analysis = Analysis(
                turns=spans,
                overlap_detection=heard.overlap_detection,
                # Names are not copied, since their speakers may be erased.
                skipped=[one for one in skipped if one.id is None],
                max_false_match_rate=scope.max_false_match_rate,
                engine=scope.recognizer.engine.name,
                audio=AudioQuality.model_validate(heard.found.activity.quality),
            )
            with self.database.write() as connection:
                if _end(connection, recording, status="done", progress=1, analysis=analysis):
                    for voice, excerpt in excerpts.items():
                        own = [span for span in spans if span[0] == voice]
                        link = links.get(voice)
                        self.linker.store(connection, scope, recording.id, excerpt, link, own)


def _update(connection: Connection, recording: StoredRecording, **values: object) -> bool:
    """Does nothing, and says so, once the recording is deleted or another worker has it."""
    ours = {"status": "running", "attempts": recording.attempts}
    return recordings.update(connection, recording.id, ours, **values)


def _end(connection: Connection, recording: StoredRecording, **values: object) -> bool:
    """The names in `among` have served, and must not outlast their speakers."""
    request = recording.request.model_copy(update={"among": None})
    return _update(connection, recording, request=request, **values)


def _release(connection: Connection, recording: StoredRecording) -> None:
    _update(connection, recording, status="queued", progress=0, attempts=recording.attempts - 1)


def _failure(error: Exception) -> Failure | None:
    """None if a later try may succeed."""
    if isinstance(error, AppError):
        is_lasting = error.problem.status not in TEMPORARY
        return Failure(code=error.problem.code, detail=error.detail) if is_lasting else None
    log.error("recording failed", exc_info=error)
    if isinstance(error, OSError) and error.errno in OUT_OF_SPACE:
        return None
    return Failure(code="internal_error", detail="The worker failed. Its log has the cause.")
