"""Backing up a data folder while its station runs, and restoring one."""

import logging
import os
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from monitor.common.errors import SongpostError, UsageError
from monitor.common.files import (
    is_litter,
    real_path,
    scratch_folder,
    sync,
)
from monitor.common.text import first_few
from monitor.formats import backup_file
from monitor.formats.backup_file import BackupDamaged, BackupManifest, BackupWriter
from monitor.formats.outputs import check_files
from monitor.settings import Settings
from monitor.station.alerts.restored import forget_alerts
from monitor.station.backup_contents import Contents
from monitor.station.files_in_use import FilesInUse
from monitor.store import backups
from monitor.store.backups import FILES_IN_USE, Holdings, StoreCopy
from monitor.store.clips import clip_path
from monitor.store.database import FILE, Store, lock_folder
from monitor.store.integrity import StoreDamaged, StoreTooNew, check_version
from monitor.store.snapshot import SIDE_FILES, is_database

log = logging.getLogger(__name__)

NO_DATA = ("lock", "lost+found")


def _check_output(output: Path) -> None:
    """Only an earlier backup, or an empty file, is replaced."""
    if not output.exists():
        check_files({"--output": output})
    elif output.is_dir():
        raise UsageError(
            f"--output {output} is a folder; name a file, as in {output / 'songpost.zip'}"
        )
    elif not output.is_file() or (output.stat().st_size and not backup_file.is_backup(output)):
        raise UsageError(
            f"--output {output} is not an earlier backup, and would be lost; choose another"
        )
    elif not output.stat().st_size:
        check_files({"--output": output})
    if not real_path(output).parent.is_dir():
        raise UsageError(f"there is no folder {output.parent}; is its disk mounted?")


def _add_files(writer: BackupWriter, contents: Contents, scratch: Path) -> None:
    copy = scratch / "other.db"
    for name, path in contents.files.items():
        if is_database(path):
            backups.copy_other_database(path, copy)
            writer.add(copy, name)
            copy.unlink()
        else:
            writer.add(path, name)


def back_up(settings: Settings, output: Path) -> Holdings:
    folder = settings.data_folder()
    if not check_version(folder):
        raise SongpostError(f"{folder} holds no records; give a station's folder with --data-dir")
    _check_output(output)
    with scratch_folder(real_path(output).parent) as scratch:
        copy = StoreCopy(folder, scratch)
        last_used = FilesInUse.model_validate_json(copy.fact(FILES_IN_USE) or "{}")
        contents = Contents(real_path(folder), [last_used, FilesInUse.of(settings)]).gather()
        manifest = BackupManifest(
            songpost=version("songpost"),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            settings=contents.settings,
        )
        with backup_file.writing(output, manifest) as writer:

            def add_clip(report_id: str) -> bool:
                path = clip_path(folder, report_id)
                return writer.add(path, path.relative_to(folder).as_posix())

            holdings = copy.finish(add_clip)
            writer.add(copy.path, FILE)
            _add_files(writer, contents, scratch)
    if contents.left_out:
        log.info("left out, as possible secrets or recordings: %s", first_few(contents.left_out))
    return holdings


def _check_empty(folder: Path) -> None:
    """Hidden files may stay, since a backup has none."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise UsageError(f"--data-dir {folder} is a file, where a folder is needed")
    for path in sorted(folder.glob("[!.]*"), key=lambda path: path.name != FILE):
        if path.name not in NO_DATA and not is_litter(path):
            raise UsageError(
                f"{folder} already holds data, such as {path.name}; "
                "move that folder aside, or choose another --data-dir"
            )


def _check_unpacked(archive: Path, unpacked: Path) -> None:
    if not (unpacked / FILE).is_file():
        raise BackupDamaged(archive, "it holds no store")
    for name in (*NO_DATA, *(FILE + ending for ending in SIDE_FILES)):
        if (unpacked / name).exists():
            raise BackupDamaged(archive, f"it holds a file called {name!r}")


def _move_in(unpacked: Path, folder: Path) -> None:
    """The store comes last, and a failure takes back what has been moved."""
    paths = sorted(unpacked.iterdir(), key=lambda path: path.name == FILE)
    moved = []
    try:
        for path in paths:
            if path.name not in NO_DATA:
                moved.append(path)
                path.rename(folder / path.name)
        sync(folder)
    except BaseException:
        for path in moved:
            with suppress(OSError):
                (folder / path.name).rename(path)
        raise


def restore(archive: Path, folder: Path) -> tuple[BackupManifest, Holdings]:
    """All is unpacked and checked apart, before any of it appears in the folder."""
    _check_empty(folder)
    backup_file.check_whole(archive)
    with scratch_folder(folder) as scratch:
        manifest = backup_file.unpack(archive, scratch)
        _check_unpacked(archive, scratch)
        try:
            holdings = backups.check_and_upgrade(scratch)
        except StoreDamaged:
            raise BackupDamaged(archive, "its store cannot be read") from None
        except StoreTooNew:
            raise SongpostError(
                f"{archive} was written by a newer Songpost; upgrade to restore it"
            ) from None
        with Store(scratch) as store:
            forget_alerts(store, manifest.created)
        lock = lock_folder(folder)
        try:
            _check_empty(folder)  # a station may have started meanwhile
            _move_in(scratch, folder)
        finally:
            lock.release()
    return manifest, holdings
