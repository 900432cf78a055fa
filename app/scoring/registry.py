"""Finds engines by name, each with its calibration."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import cast

from app.audio.vad import DETECTOR_VERSION
from app.engines import classic
from app.engines.base import Engine
from app.engines.neural.engine import NeuralEngine
from app.errors import AppError, Problem
from app.models.catalogue import CATALOGUE
from app.models.embedder import Embedder
from app.models.segmenter import Segmenter
from app.models.store import ModelStore
from app.scoring.calibration import Calibration, CustomCalibration

BUILT_IN_MODELS = [name for name, entry in CATALOGUE.items() if entry.kind is Embedder]
SEGMENTATION = "segmentation"
TEMPLATE_VERSION = 3  # raise it when templates are prepared or stored in another way


@dataclass(frozen=True, eq=False)
class Recognizer:
    """An engine, and what turns its scores into decisions."""

    engine: Engine
    calibration: Calibration

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.engine)


def fingerprint_of(engine: Engine) -> str:
    """Voiceprints and embeddings that are stored under another fingerprint are stale."""
    parts = f"{TEMPLATE_VERSION} {DETECTOR_VERSION} {engine.fingerprint}"
    return hashlib.blake2b(parts.encode(), digest_size=12).hexdigest()


class Registry:
    def __init__(self, models_dir: Path, default: str | None = None) -> None:
        self.models = ModelStore(models_dir)
        self._default = default and _canonical(default)
        self._loaded: dict[str, tuple[object, object]] = {}
        self._loading = threading.Lock()

    @property
    def best_built_in(self) -> str:
        return next(filter(self.is_installed, BUILT_IN_MODELS))

    @property
    def default_name(self) -> str:
        return self._default or self.best_built_in

    def names(self) -> list[str]:
        """Every engine, `campplus` included even where it is not installed."""
        return list(dict.fromkeys([*BUILT_IN_MODELS, *self.models.names(), *classic.NAMES]))

    def is_installed(self, name: str) -> bool:
        return name not in CATALOGUE or self.models.revision(name) is not None

    def get(self, name: str | None = None) -> Recognizer:
        """The named engine or the default, as its model now stands on disk."""
        name = _canonical(name or self.default_name)
        if name == SEGMENTATION or (name not in self._loaded and name not in self.names()):
            raise AppError(
                Problem.UNKNOWN_ENGINE,
                f"There is no engine {name[:80]!r}. Choose from: {', '.join(self.names())}.",
            )
        return self._current(name, lambda: self.create(name))

    def preload(self, name: str | None) -> None:
        """Start loading the engine in another thread. Whoever asks for it will meet any fault."""

        def load() -> None:
            with suppress(AppError):
                self.get(name)

        threading.Thread(target=load, name="preload").start()

    def installed_networks(self) -> list[NeuralEngine]:
        names = [name for name in self.names() if name not in classic.NAMES]
        return [cast(NeuralEngine, self.get(n).engine) for n in names if self.is_installed(n)]

    def segmenter(self) -> Segmenter | None:
        if not self.is_installed(SEGMENTATION):
            return None
        return self._current(SEGMENTATION, lambda: self.models.load(SEGMENTATION, Segmenter))

    def _current[T](self, name: str, load: Callable[[], T]) -> T:
        """Loaded once, and again when its model has been replaced."""
        key = name, None if name in classic.NAMES else self.models.revision(name)
        if self._loaded.get(name, (None,))[0] != key:
            with self._loading:
                if self._loaded.get(name, (None,))[0] != key:
                    self._loaded[name] = key, load()
        return cast(T, self._loaded[name][1])

    def create(self, spec: str) -> Recognizer:
        """A new engine. A variation, such as `vq:mfcc,codewords=32`, has its base's calibration."""
        spec = _canonical(spec)
        if ":" in spec:
            engine = classic.create(spec)
            return Recognizer(engine, Calibration.shipped(spec.partition(",")[0]))
        return Recognizer(NeuralEngine(self.models.load(spec)), self._model_calibration(spec))

    def _model_calibration(self, name: str) -> Calibration:
        if name in BUILT_IN_MODELS:
            return Calibration.shipped(name)
        return CustomCalibration.read(self.models.folder_of(name)).completed()


def _canonical(name: str) -> str:
    return "".join(name.split()).lower()
