"""The folder of installed models, which several processes share.

    NAME/current.json       the `Manifest` of the live build
    NAME/BUILD/model.onnx   never changed once it is live

Replacing `current.json` is the one step that publishes a build.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import cast
from uuid import uuid4

from filelock import FileLock
from pydantic import BaseModel

from app.errors import AppError, Problem
from app.files import atomic_write
from app.models.catalogue import BUNDLED, CATALOGUE, DOWNLOADS, kind_of
from app.models.embedder import Embedder
from app.models.frontend import FrontEnd
from app.models.network import Network

NAME_PATTERN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
MANIFEST_FILE = "current.json"
MODEL_FILE = "model.onnx"


class Manifest(BaseModel, frozen=True):
    build: str
    source_sha256: str
    front_end: FrontEnd | None = None
    """That of a user's own embedder. The catalogue has the settings of its models."""


@dataclass(frozen=True)
class PendingInstall:
    """A checked model that is not live yet. Files written into `folder` go live with it."""

    network: Network
    folder: Path


class ModelStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def names(self, kind: type[Network] = Embedder) -> list[str]:
        """The installed models of a kind, without those that come with the package."""
        found = (manifest.parent.name for manifest in self.folder.glob(f"*/{MANIFEST_FILE}"))
        return sorted(name for name in found if _installable(name) and kind_of(name) is kind)

    def revision(self, name: str) -> object | None:
        """A value that changes whenever the model is replaced, or None if it is absent."""
        if not _installable(name):
            return BUNDLED.get(name)
        try:
            status = (self.folder / name / MANIFEST_FILE).stat()
        except FileNotFoundError, NotADirectoryError:
            return None
        return status.st_ino, status.st_mtime_ns

    def folder_of(self, name: str) -> Path:
        """Where the files of an installed model's live build are."""
        return self.folder / name / self._manifest(name).build

    def load[N: Network = Embedder](self, name: str, kind: type[N] | None = None) -> N:
        """The live build, opened anew. It must be of this kind: by default, an embedder."""
        if kind_of(name) is not (kind or Embedder):
            raise AppError(
                Problem.UNKNOWN_ENGINE, f"{name} is another kind of model, and cannot serve here."
            )
        if file := BUNDLED.get(name):
            manifest = Manifest(build="", source_sha256=_sha256(file.read_bytes()))
            return cast(N, _open(name, file, manifest))
        manifest = self._manifest(name)
        try:
            return cast(N, _open(name, self.folder / name / manifest.build / MODEL_FILE, manifest))
        except AppError as error:
            if self._manifest(name) != manifest:  # Another process replaced it meanwhile.
                return self.load(name, kind)
            raise _damaged(name) from error

    @contextmanager
    def install(
        self, name: str, source: Path | bytes, front_end_options: Mapping[str, object] | None = None
    ) -> Iterator[PendingInstall]:
        """Build and check a model, and publish it when the block ends without an error."""
        graph, manifest = _prepare(name, source, front_end_options or {})
        home = self.folder / name
        folder = home / manifest.build
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(home / "install.lock"):
            folder.mkdir()
            try:
                _write(folder / MODEL_FILE, graph)
                network = _open(name, folder / MODEL_FILE, manifest)
                network.check()
                yield PendingInstall(network, folder)
            except BaseException:
                shutil.rmtree(folder)
                raise
            _write(home / MANIFEST_FILE, manifest.model_dump_json().encode())
            for build in home.iterdir():  # The previous one, and any that a crash left behind.
                if build.is_dir() and build != folder:
                    shutil.rmtree(build, ignore_errors=True)

    def _manifest(self, name: str) -> Manifest:
        if self.revision(name) is None:
            raise AppError(
                Problem.ENGINE_NOT_INSTALLED,
                f"The model {name!r} is not installed. Run `{_install_command(name)}`.",
            )
        try:
            return Manifest.model_validate_json((self.folder / name / MANIFEST_FILE).read_bytes())
        except ValueError as error:
            raise _damaged(name) from error


def _prepare(
    name: str, source: Path | bytes, options: Mapping[str, object]
) -> tuple[bytes, Manifest]:
    """The ONNX graph to install, and its manifest."""
    from app.models.custom import choose_front_end  # A running service does without onnx.

    if not _installable(name):
        raise _invalid(
            f"A model cannot be named {name!r}. Use up to 64 letters, digits, dots, dashes and "
            f"underscores, starting with a letter or digit, other than {', '.join(BUNDLED)}."
        )
    if name in CATALOGUE and options:
        raise _invalid(f"{name} has its own front end. Leave those options out.")
    try:
        content = source.read_bytes() if isinstance(source, Path) else source
    except OSError as error:
        raise _invalid(f"{source!s} cannot be read: {error.strerror}. Check the path.") from error
    manifest = Manifest(
        build=uuid4().hex,
        source_sha256=_sha256(content),
        front_end=None if name in CATALOGUE else choose_front_end(content, options),
    )
    if name not in CATALOGUE:
        return content, manifest
    if manifest.source_sha256 != DOWNLOADS[name].sha256:
        raise _invalid(
            f"The file is not {CATALOGUE[name].title}: its SHA-256 differs. Get "
            f"{DOWNLOADS[name].url}, or add an ONNX model under another name."
        )
    return CATALOGUE[name].convert(content), manifest


def _open(name: str, file: Path, manifest: Manifest) -> Network:
    settings = CATALOGUE[name].settings if name in CATALOGUE else {"front_end": manifest.front_end}
    try:
        return kind_of(name)(name, file, manifest.source_sha256, **settings)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise _invalid(f"ONNX Runtime cannot load the model. Export it again. {error}") from error


def _write(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        os.fchmod(file.fileno(), 0o644)  # The service may run as another user than the installer.
        file.write(content)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _installable(name: str) -> bool:
    return name not in BUNDLED and NAME_PATTERN.fullmatch(name) is not None


def _install_command(name: str) -> str:
    if name in DOWNLOADS:
        return f"voiceid models pull {name}"
    return f"voiceid models add {name if _installable(name) else 'NAME'} FILE.onnx"


def _damaged(name: str) -> AppError:
    return _invalid(
        f"The files of the model {name!r} are damaged. Run `{_install_command(name)}` again."
    )


def _invalid(detail: str) -> AppError:
    return AppError(Problem.INVALID_MODEL, detail)
