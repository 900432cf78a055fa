"""The folder of installed models, which several processes share.

    NAME/current.json       the live build's folder name, front end and source digest
    NAME/BUILD/model.onnx   never changed once it is live

Replacing `current.json` is the one step that publishes a build.
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from app.errors import AppError, Problem
from app.models.embedder import Embedder
from app.models.frontend import FrontEnd

COMPACT = "compact"
CAMPPLUS = "campplus"
COMPACT_MODEL = Path(__file__).with_name("compact.onnx")
COMPACT_WINDOW_FRAMES = 500  # near the length of the crops that it learned from
NAME_PATTERN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
MANIFEST_FILE = "current.json"
MODEL_FILE = "model.onnx"


@dataclass(frozen=True)
class PendingInstall:
    """A checked model that is not live yet. Files written into `folder` go live with it."""

    network: Embedder
    folder: Path


@dataclass(frozen=True)
class Manifest:
    build: str
    front_end: FrontEnd
    source_sha256: str


class ModelStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def names(self) -> list[str]:
        """The installed models. `compact` comes with the package, and is not among them."""
        found = (manifest.parent.name for manifest in self.folder.glob(f"*/{MANIFEST_FILE}"))
        return sorted(filter(_installable, found))

    def revision(self, name: str) -> object | None:
        """A value that changes whenever the model is replaced, or None if it is absent."""
        if name == COMPACT:
            return COMPACT
        if not _installable(name):
            return None
        try:
            status = (self.folder / name / MANIFEST_FILE).stat()
        except FileNotFoundError, NotADirectoryError:
            return None
        return status.st_ino, status.st_mtime_ns

    def folder_of(self, name: str) -> Path:
        """Where the live build's files are."""
        if name == COMPACT:
            return COMPACT_MODEL.parent
        return self.folder / name / self._manifest(name).build

    def load(self, name: str) -> Embedder:
        if name == COMPACT:
            digest = hashlib.sha256(COMPACT_MODEL.read_bytes()).hexdigest()
            return Embedder(name, COMPACT_MODEL, FrontEnd(), digest, COMPACT_WINDOW_FRAMES)
        manifest = self._manifest(name)
        try:
            return self._open(name, manifest)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            if self._manifest(name) != manifest:  # Another process replaced it meanwhile.
                return self.load(name)
            raise _damaged(name) from error

    @contextmanager
    def install(
        self, name: str, source: Path, front_end: FrontEnd | None = None
    ) -> Iterator[PendingInstall]:
        """Build and check a model, and publish it when the block ends without an error."""
        # These import onnx, which a running service does without.
        from app.models.campplus.build import build_campplus
        from app.models.custom import check_embedder, require_self_contained

        front_end = front_end or FrontEnd()
        _check_request(name, front_end)
        content = _read(source)
        manifest = Manifest(uuid4().hex, front_end, hashlib.sha256(content).hexdigest())
        model = build_campplus(content) if name == CAMPPLUS else require_self_contained(content)

        home = self.folder / name
        staging = home / manifest.build
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(home / "install.lock"):
            staging.mkdir()
            try:
                _write_durably(staging / MODEL_FILE, model)
                yield PendingInstall(check_embedder(lambda: self._open(name, manifest)), staging)
                _write_durably(staging / MANIFEST_FILE, json.dumps(asdict(manifest)).encode())
            except BaseException:
                shutil.rmtree(staging)
                raise
            (staging / MANIFEST_FILE).replace(home / MANIFEST_FILE)
            for build in home.iterdir():  # The previous one, and any that a crash left behind.
                if build.is_dir() and build != staging:
                    shutil.rmtree(build, ignore_errors=True)

    def _manifest(self, name: str) -> Manifest:
        if self.revision(name) is None:
            raise AppError(
                Problem.ENGINE_NOT_INSTALLED,
                f"The model {name!r} is not installed. Run `{_install_command(name)}`.",
            )
        try:
            fields = json.loads((self.folder / name / MANIFEST_FILE).read_bytes())
            return Manifest(**fields | {"front_end": FrontEnd(**fields["front_end"])})
        except (ValueError, KeyError, TypeError) as error:
            raise _damaged(name) from error

    def _open(self, name: str, manifest: Manifest) -> Embedder:
        model = self.folder / name / manifest.build / MODEL_FILE
        return Embedder(name, model, manifest.front_end, manifest.source_sha256)


def _installable(name: str) -> bool:
    return name != COMPACT and NAME_PATTERN.fullmatch(name) is not None


def _check_request(name: str, front_end: FrontEnd) -> None:
    if not _installable(name):
        raise AppError(
            Problem.INVALID_MODEL,
            f"A model cannot be named {name!r}. Use up to 64 letters, digits, dots, dashes and "
            f"underscores, starting with a letter or digit, other than {COMPACT!r}.",
        )
    if name == CAMPPLUS and front_end != FrontEnd():
        raise AppError(
            Problem.INVALID_MODEL, "campplus has its own front end. Leave those options out."
        )


def _install_command(name: str) -> str:
    if name == CAMPPLUS:
        return "voiceid models pull campplus"
    return f"voiceid models add {name if _installable(name) else 'NAME'} FILE.onnx"


def _damaged(name: str) -> AppError:
    return AppError(
        Problem.INVALID_MODEL,
        f"The files of the model {name!r} are damaged. Run `{_install_command(name)}` again.",
    )


def _read(source: Path) -> bytes:
    try:
        return source.read_bytes()
    except OSError as error:
        raise AppError(
            Problem.INVALID_MODEL, f"{source} cannot be read: {error.strerror}. Check the path."
        ) from error


def _write_durably(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
