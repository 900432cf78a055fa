"""Finds recordings in folders as people keep them."""

import unicodedata
from pathlib import Path

from app.errors import AppError, Problem

AUDIO_SUFFIXES = frozenset({
    ".3g2", ".3ga", ".3gp", ".3gpp", ".aac", ".ac3", ".aif", ".aifc", ".aiff", ".amr", ".ape",
    ".asf", ".au", ".avi", ".awb", ".bwf", ".caf", ".dss", ".eac3", ".flac", ".flv", ".m2ts",
    ".m4a", ".m4b", ".m4v", ".mka", ".mkv", ".mov", ".mp2", ".mp3", ".mp4", ".mpeg", ".mpg",
    ".mpga", ".mts", ".nist", ".oga", ".ogg", ".ogv", ".opus", ".qta", ".rf64", ".snd", ".sph",
    ".spx", ".ts", ".w64", ".wav", ".wave", ".weba", ".webm", ".wma", ".wmv", ".wv",
})  # fmt: skip
# Archivers and file servers leave these beside the real folders.
LITTER = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "lost+found"})


def audio_files(folder: Path) -> list[Path]:
    """The audio and video files at any depth, in order. Hidden files and folders are left out."""
    return sorted(_walk(folder, frozenset()))


def speaker_folders(root: Path) -> dict[str, list[Path]]:
    """Each subfolder's name and its recordings. Subfolders that have none are left out."""
    speakers: dict[str, list[Path]] = {}
    for entry in sorted(_visible(root)):
        if entry.is_dir() and (files := sorted(_walk(entry, frozenset({root.resolve()})))):
            # macOS writes an accent as a letter and a mark, unlike a keyboard.
            speakers.setdefault(unicodedata.normalize("NFC", entry.name), []).extend(files)
    return speakers


def _walk(folder: Path, ancestors: frozenset[Path]) -> list[Path]:
    """Follows links, except those that lead back up."""
    real = folder.resolve()
    if real in ancestors:
        return []
    found = []
    for entry in _visible(folder):
        if entry.is_dir():
            found += _walk(entry, ancestors | {real})
        elif entry.suffix.lower() in AUDIO_SUFFIXES and entry.is_file():
            found.append(entry)
    return found


def _visible(folder: Path) -> list[Path]:
    try:
        entries = list(folder.iterdir())
    except OSError as error:
        raise AppError(
            Problem.INVALID_REQUEST, f"{folder} cannot be read: {error.strerror}. Check the path."
        ) from None
    return [path for path in entries if not path.name.startswith(".") and path.name not in LITTER]
