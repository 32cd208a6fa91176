"""Finding recordings, and telling one from another."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

SUFFIXES = {
    ".wav",
    ".wave",
    ".rf64",
    ".bwf",
    ".w64",
    ".flac",
    ".mp3",
    ".ogg",
    ".oga",
    ".opus",
    ".m4a",
    ".aac",
    ".aif",
    ".aiff",
}
SAMPLED_BYTES = 1 << 14


def recordings_in(folder: str) -> Iterator[str]:
    """In order of name. Hidden files are passed over, among them macOS's `._` companions."""
    visited = set()
    unreadable: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=unreadable.append, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith((".", "$")) and Path(parent, name).resolve() not in visited
        )
        for name in sorted(names):
            suffix = name[name.rfind(".") :].lower()
            if suffix in SUFFIXES and not name.startswith("."):
                yield os.path.join(parent, name)  # noqa: PTH118 - keeps the path as it was given
    # A folder that cannot be listed is given too, so that the reader's error will name it.
    for error in unreadable:
        if "System Volume Information" not in error.filename:
            yield error.filename


def find_recordings(paths: Iterable[str]) -> list[str]:
    """Each file once, under the path by which it was first given."""
    found: dict[str, str] = {}
    for path in paths:
        for name in recordings_in(path) if Path(path).is_dir() else [path]:
            found.setdefault(os.path.abspath(name), name)  # noqa: PTH100 - links stay distinct
    return list(found.values())


def recording_identity(path: Path) -> str:
    """The same wherever the file is moved: its name, its size, and a sample of its bytes."""
    digest = hashlib.sha256(os.fsencode(path.name))
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        for position in (0, size // 2, max(0, size - SAMPLED_BYTES)):
            file.seek(position)
            digest.update(file.read(SAMPLED_BYTES))
    return f"{digest.hexdigest()[:32]}-{size}"


def printable(path: str) -> str:
    """A path that JSON and tables can hold, even if its bytes are in no encoding."""
    return os.fsencode(path).decode(errors="backslashreplace")


def file_size(name: str) -> int:
    """0 for anything but a file; reading it will say what is wrong."""
    path = Path(name)
    return path.stat().st_size if path.is_file() else 0
