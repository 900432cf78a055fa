"""Builds every service from the settings."""

from contextlib import suppress
from functools import partial
from typing import Self

from sqlalchemy import select

from app.cores import Cores
from app.errors import AppError, Problem
from app.scoring.registry import Registry
from app.services.collections.service import CollectionService
from app.services.intake import Intake
from app.services.jobs import PERIODIC, JobQueue
from app.services.keys.service import KeyService
from app.services.metrics import Metrics
from app.services.models import ModelService
from app.services.recognition.galleries import Galleries
from app.services.recognition.service import RecognitionService
from app.services.recordings.linking import Linker
from app.services.recordings.service import RecordingService
from app.services.recordings.timelines import TimelineService
from app.services.recordings.voices import VoiceService
from app.services.recordings.worker import RecordingWorker
from app.services.speakers.activity import MatchLog
from app.services.speakers.consent import OptOutService
from app.services.speakers.enrollment import EnrollmentService
from app.services.speakers.erasure import finish_erasing_audio
from app.services.speakers.rebuilding import Rebuilder
from app.services.speakers.service import SpeakerService
from app.services.streams.calls import CallService
from app.services.streams.service import StreamService
from app.services.transfer.exporting import Exporter
from app.services.transfer.importing import Importer
from app.services.upkeep import Upkeep
from app.services.validation import TextValidator
from app.services.work import ConcurrencyLimit, WorkQueue
from app.settings import Settings
from app.storage.schema import open_database


class Services:
    """Opens the database, migrating it if need be. Close it, or use it in a `with` block."""

    def __init__(
        self, settings: Settings, registry: Registry | None = None, *, create: bool = True
    ) -> None:
        if create:
            _create_data_folder(settings)
        self.settings = settings
        self.database = database = open_database(settings, create=create)
        self.registry = registry = registry or Registry(settings.models_dir, settings.engine)
        self.metrics = metrics = Metrics()
        self.validator = validator = TextValidator(settings)
        self.intake = intake = Intake(settings, metrics)
        self.cores = cores = Cores(settings.batch_threads)
        self.recording_jobs = JobQueue(database, cores, "recordings")
        self.upkeep_jobs = JobQueue(database, cores, "upkeep")  # not to wait behind recordings
        self.rebuilder = rebuilder = Rebuilder(
            database, registry, self.upkeep_jobs, settings.batch_threads
        )
        self.galleries = galleries = Galleries(database, rebuilder)
        self.matches = MatchLog(database)
        # One thread more than cores fills the gaps while another waits for the database.
        threads = settings.threads or settings.batch_threads + 1
        self.search_queue = WorkQueue(cores, threads, settings.max_queue, metrics)
        self.write_queue = WorkQueue(cores, threads, settings.max_queue, metrics)

        self.keys = KeyService(database, validator, settings.api_key)
        self.models = ModelService(database, registry, rebuilder)
        self.collections = CollectionService(database, registry, validator)
        self.speakers = SpeakerService(database, validator, settings.max_page_size)
        self.opt_outs = OptOutService(database, validator)
        self.exporter = Exporter(database, validator)
        self.importer = Importer(database, registry, validator, intake.limits, settings)
        self.recognition = recognition = RecognitionService(
            database,
            registry,
            galleries,
            intake,
            validator,
            metrics,
            self.matches,
            settings.max_false_match_rate,
        )
        linker = Linker(database, recognition)
        self.enrollment = EnrollmentService(
            database, recognition, linker, settings.max_samples_per_speaker
        )
        self.timeline = TimelineService(recognition, intake.timeline_limits)
        self.open_timelines = ConcurrencyLimit(settings.max_timelines, "VOICEID_MAX_TIMELINES")
        self.recordings = RecordingService(
            database, recognition, validator, intake.timeline_limits, self.recording_jobs, settings
        )
        self.voices = VoiceService(database, validator, settings)
        self.calls = CallService(database)
        self.streams = StreamService(
            recognition,
            self.calls,
            self.keys.rate_limits,
            self.search_queue,
            intake.stream_limits,
            ConcurrencyLimit(settings.max_streams, "VOICEID_MAX_STREAMS"),
            settings.stream_idle_seconds,
        )

        worker = RecordingWorker(
            database, self.timeline, linker, self.recording_jobs, self.search_queue.is_busy
        )
        self.upkeep = Upkeep(database, self.matches, worker)
        self.recording_jobs.handlers = {"recording": worker}
        self.upkeep_jobs.handlers = {
            "rebuild": rebuilder.run_job,
            PERIODIC: self.upkeep,
            "erase audio": partial(finish_erasing_audio, database, registry),
        }

    def start_jobs(self, recording_threads: int) -> None:
        self.upkeep_jobs.start(periodic=True)
        self.upkeep_jobs.submit(("erase audio",))
        self.recording_jobs.start(recording_threads)

    def check_database(self) -> None:
        with self.database.read() as connection:
            connection.execute(select(1))

    def close(self) -> None:
        self.search_queue.close()
        self.write_queue.close()
        self.recording_jobs.close()
        self.upkeep_jobs.close()
        self.cores.close()
        self.matches.try_to_flush()
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()


def _create_data_folder(settings: Settings) -> None:
    folder = settings.data_dir
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder made for us beforehand is closed too; one with other contents is not ours.
        if not any(folder.iterdir()):
            with suppress(PermissionError):
                folder.chmod(0o700)
    except OSError as error:
        raise AppError(
            Problem.CANNOT_START,
            f"Cannot use the data folder {folder}: {error.strerror}. Set VOICEID_DATA_DIR.",
        ) from None
