"""Builds every service from the settings."""

from contextlib import suppress
from typing import Self

from sqlalchemy import select

from app.errors import AppError, Problem
from app.scoring.registry import Registry
from app.services.collections.service import CollectionService
from app.services.intake import Intake
from app.services.keys.service import KeyService
from app.services.metrics import Metrics
from app.services.models import ModelService
from app.services.recognition.galleries import Galleries
from app.services.recognition.service import RecognitionService
from app.services.recordings.service import TimelineService
from app.services.speakers.enrollment import EnrollmentService
from app.services.speakers.rebuilding import Rebuilder
from app.services.speakers.service import SpeakerService
from app.services.speakers.transfer import TransferService
from app.services.streams.service import StreamService
from app.services.validation import TextValidator
from app.services.work import ConcurrencyLimit, WorkQueue
from app.settings import Settings
from app.storage.schema import open_database


class Services:
    """Opens the database, migrating it if need be. Close it, or use it in a `with` block."""

    def __init__(self, settings: Settings, *, create: bool = True) -> None:
        if create:
            _create_data_folder(settings)
        self.settings = settings
        self.database = database = open_database(settings, create=create)
        self.registry = registry = Registry(settings.models_dir, settings.engine)
        self.metrics = metrics = Metrics()
        self.validator = validator = TextValidator(settings)
        self.intake = intake = Intake(settings, metrics)
        self.rebuilder = rebuilder = Rebuilder(database, settings.batch_threads)
        self.galleries = galleries = Galleries(database, rebuilder)

        self.keys = KeyService(database, validator, settings.api_key)
        self.models = ModelService(registry, rebuilder)
        self.collections = CollectionService(database, validator)
        self.speakers = SpeakerService(database, validator, settings.max_page_size)
        self.transfer = TransferService(database, validator, intake.limits)
        self.enrollment = EnrollmentService(
            database,
            registry,
            galleries,
            intake,
            validator,
            metrics,
            settings.max_samples_per_speaker,
        )
        self.recognition = RecognitionService(
            database, registry, galleries, intake, validator, metrics, settings.max_false_match_rate
        )
        self.timeline = TimelineService(self.recognition, intake.timeline_limits)

        # One thread more than cores fills the gaps while another waits for the database.
        threads = settings.threads or settings.batch_threads + 1
        self.search_queue = WorkQueue(threads, settings.max_queue, metrics)
        self.write_queue = WorkQueue(threads, settings.max_queue, metrics)
        self.open_timelines = ConcurrencyLimit(settings.max_timelines, "VOICEID_MAX_TIMELINES")
        self.streams = StreamService(
            self.recognition,
            self.search_queue,
            intake.stream_limits,
            ConcurrencyLimit(settings.max_streams, "VOICEID_MAX_STREAMS"),
            settings.stream_idle_seconds,
        )

    def check_database(self) -> None:
        with self.database.read() as connection:
            connection.execute(select(1))

    def close(self) -> None:
        self.search_queue.close()
        self.write_queue.close()
        self.rebuilder.close()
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
