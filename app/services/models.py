"""Listing engines, and installing models without a pause in service."""

from collections.abc import Mapping
from pathlib import Path

from app.engines.neural.engine import NeuralEngine
from app.errors import AppError, Problem
from app.models.catalogue import CATALOGUE, kind_of
from app.models.embedder import Embedder
from app.scoring.calibration import Calibration
from app.scoring.custom_models import calibrate
from app.scoring.registry import Recognizer, Registry
from app.services.progress import ProgressCallback
from app.services.speakers.rebuilding import Rebuilder
from app.storage import embeddings
from app.storage.database import Database
from voiceid.answers import EngineList, EngineSummary


class ModelService:
    def __init__(self, database: Database, registry: Registry, rebuilder: Rebuilder) -> None:
        self._database = database
        self._registry = registry
        self._rebuilder = rebuilder

    def engines(self) -> EngineList:
        default = self._registry.default_name
        return EngineList(
            default=default,
            items=[
                EngineSummary(
                    name=name, installed=self._registry.is_installed(name), default=name == default
                )
                for name in self._registry.names()
            ],
        )

    def is_usable(self, name: str) -> bool:
        """Whether the model is installed, and not damaged."""
        try:
            self._registry.models.load(name, kind_of(name))
        except AppError:
            return False
        return True

    def install(
        self,
        name: str,
        source: Path | bytes,
        on_progress: ProgressCallback,
        *,
        front_end_options: Mapping[str, object] | None = None,
        calibration_folder: Path | None = None,
    ) -> None:
        """An embedder goes live only once every speaker has its voiceprint."""
        name = name.lower()
        if name in CATALOGUE and calibration_folder:
            raise AppError(
                Problem.INVALID_REQUEST, f"{name} needs no calibration. Leave the folder out."
            )
        with self._registry.models.install(name, source, front_end_options) as pending:
            if not isinstance(pending.network, Embedder):
                return
            self._require_nobody_stranded(pending.network)
            engine = NeuralEngine(pending.network)
            if name in CATALOGUE:
                calibration = Calibration.shipped(name)
            else:
                measured = calibrate(engine, calibration_folder)
                measured.write(pending.folder)
                calibration = measured.completed()
            recognizer = Recognizer(engine, calibration)
            self._rebuilder.rebuild_all(recognizer, on_progress)
        self._rebuilder.delete_outdated(recognizer)

    def engines_without_audio(self) -> set[str]:
        """The only engines that can search speakers whose audio was not kept."""
        with self._database.read() as connection:
            return {engine for engine, _ in embeddings.irreplaceable_networks(connection)}

    def _require_nobody_stranded(self, new: Embedder) -> None:
        with self._database.read() as connection:
            needed = embeddings.irreplaceable_networks(connection)
        if any(engine == new.name and network != new.fingerprint for engine, network in needed):
            raise AppError(
                Problem.INVALID_MODEL,
                f"Speakers whose audio was not kept depend on the present {new.name!r}. "
                "Add this model under another name.",
            )

    def rebuild(self, engine: str | None, on_progress: ProgressCallback) -> int:
        """Build the missing and stale voiceprints of all collections, and return their number."""
        recognizer = self._registry.get(engine)
        count = self._rebuilder.rebuild_all(recognizer, on_progress)
        self._rebuilder.delete_outdated(recognizer)
        return count
