"""Looking through a watched folder for the files that are due to be read."""

import logging
import os
import stat
import time
from pathlib import Path
from typing import NamedTuple

from monitor.audio.files import UnreadFormats, printable, recordings_in
from monitor.common.files import real_path
from monitor.replay.examining import clips_folder, stamp_of

log = logging.getLogger(__name__)

READ_AFTER_S = 3.0  # a file that has been unchanged for this long is read
FINAL_S = 30.0  # after this long it is taken to be whole, whatever its header says


class DueFile(NamedTuple):
    name: str  # beginning with the folder, as it was given
    path: str  # absolute
    status: os.stat_result
    is_final: bool  # it is not expected to grow

    @property
    def stamp(self) -> str:
        return stamp_of(self.status)

    def has_changed(self) -> bool:
        """Since the scan. One that has only gone can still be read by whoever has it open."""
        try:
            return stamp_of(Path(self.path).stat()) != self.stamp
        except OSError:
            return False


class _Observation(NamedTuple):
    """What a scan saw of a file, and since when scans have seen the same."""

    stamp: str
    since_s: float


def _is_final(status: os.stat_result, unchanged_s: float) -> bool:
    """Whether a file was last written long ago."""
    written_s = status.st_mtime
    if unchanged_s <= READ_AFTER_S:  # a copy may carry an old mtime while it is still being written
        written_s = max(written_s, status.st_ctime)
    return unchanged_s > FINAL_S or time.time() - written_s > FINAL_S


class FolderScanner:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.done: dict[str, str] = {}  # by path, the stamps of files that have no more to give
        self.waiting: dict[str, str] = {}  # and of those whose rest waits until they are final
        self._absolute = os.path.abspath(folder)  # noqa: PTH100 - links stay distinct
        self._observations: dict[str, _Observation] = {}
        self._unread = UnreadFormats()
        self._passed_over: set[str] = set()

    def _pass_over(self, name: str, cause: str | None) -> None:
        if name not in self._passed_over:
            self._passed_over.add(name)
            log.warning("passed over %s: %s", printable(name), cause)

    def _is_recording(self, name: str, status: os.stat_result) -> bool:
        if stat.S_ISDIR(status.st_mode):
            self._pass_over(name, "this user may not look into it")
        elif not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
            self._pass_over(name, "it is a pipe, a socket or a device")
        elif clips := clips_folder(real_path(Path(name)).parent):
            self._pass_over(str(clips), "it holds a station's clips")
            self.done[self._path_of(name)] = stamp_of(status)
        else:
            return True
        return False

    def _path_of(self, name: str) -> str:
        return self._absolute + os.sep + self.within(name)

    def within(self, name: str) -> str:
        return name.removeprefix(self.folder).lstrip(os.sep)

    def _status(self, name: str) -> os.stat_result | None:
        try:
            return Path(name).stat()
        except OSError as error:
            has_just_moved = isinstance(error, FileNotFoundError) and not Path(name).is_symlink()
            if not has_just_moved:
                self._pass_over(name, error.strerror)
            return None

    def due_files(self) -> list[DueFile]:
        """The files that may have unread audio, and have stopped changing."""
        due = []
        observations = {}
        now_s = time.monotonic()
        for name in recordings_in(self.folder, self._unread):
            path = self._path_of(name)
            status = self._status(name)
            if status is None:
                continue
            stamp = stamp_of(status)
            if self.done.get(path) == stamp or not self._is_recording(name, status):
                continue
            seen = self._observations.get(path)
            observations[path] = (
                seen if seen and seen.stamp == stamp else _Observation(stamp, now_s)
            )
            unchanged_s = now_s - observations[path].since_s
            is_final = _is_final(status, unchanged_s)
            is_unread = self.waiting.get(path) != stamp
            if is_final or (is_unread and unchanged_s > READ_AFTER_S):
                due.append(DueFile(name, path, status, is_final))
        self._observations = observations
        return due
