"""Paths, and writing a file so that a crash leaves either the old one or the whole new one."""

import glob
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from monitor.common.errors import UsageError

PARTIAL_SUFFIX = ".partial"
SCRATCH_PREFIX = ".songpost-work-"
LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")


def user_path(typed: str | Path) -> Path:
    """A path as a user typed it, in which `~` is the home folder."""
    path = Path(typed)
    if "\0" in str(path):
        raise UsageError(f"{str(path)!r} cannot be the name of a file")
    try:
        return path.expanduser()
    except RuntimeError:
        if os.path.lexists(path):
            return path
        raise UsageError(
            f"{path} names no user's home folder; for one within your own, write ~/{str(path)[1:]}"
        ) from None


def real_path(path: Path) -> Path:
    """With every link followed. Unlike `Path.resolve`, it raises nothing on a loop of links."""
    return Path(os.path.realpath(path))


def is_litter(path: Path) -> bool:
    """Whether a file manager left it, merely by showing or copying a folder."""
    return path.name in LITTER or path.name.startswith("._")


def sync(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    if sys.platform == "win32" and path.is_dir():  # Windows cannot open a folder
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def move_into_place(finished: Path, path: Path) -> None:
    """Rename a file or a folder, durably."""
    sync(finished)
    finished.replace(path)
    sync(path.parent)


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` on success. Several writers may race safely.

    A link is followed. A device or a pipe cannot be replaced, so it is written directly.
    """
    if path.is_char_device() or path.is_fifo():
        yield path
        return
    if path.is_symlink():
        path = real_path(path)
    writer = f"{os.getpid()}-{threading.get_native_id()}"
    partial = path.with_name(f"{path.name}.{writer}{PARTIAL_SUFFIX}")
    try:
        yield partial
        if path.is_file():
            with suppress(OSError):  # a memory card keeps no permissions
                shutil.copymode(path, partial)
        move_into_place(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def remove_partials(path: Path) -> None:
    """Delete what a killed `atomic_write` of `path` left behind. No writer may be at work."""
    for partial in path.parent.glob(f"{glob.escape(path.stem)}.*"):
        if partial.suffix == PARTIAL_SUFFIX:
            partial.unlink(missing_ok=True)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """An empty, hidden folder on the disk of `parent`, which is deleted afterwards.

    So is any that a killed program left there, and `parent` itself if it was made only for this.
    """
    from filelock import FileLock

    made = [folder for folder in (parent, *parent.parents) if not folder.exists()]
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for lock in parent.glob(f"{SCRATCH_PREFIX}*/lock"):
        with suppress(OSError):  # as when it is in use
            with FileLock(lock, blocking=False):
                shutil.rmtree(lock.with_name("files"))
            shutil.rmtree(lock.parent)
    try:
        with (
            tempfile.TemporaryDirectory(dir=parent, prefix=SCRATCH_PREFIX) as outer,
            FileLock(Path(outer, "lock")),
        ):
            scratch = Path(outer, "files")
            scratch.mkdir()
            yield scratch
    finally:
        for folder in made:
            with suppress(OSError):
                folder.rmdir()
