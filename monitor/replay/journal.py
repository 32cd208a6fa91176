"""What an unfinished replay has found so far, kept beside its output so that it can resume."""

import hashlib
import logging
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from monitor.audio.files import printable
from monitor.common.errors import SongpostError
from monitor.formats.outputs import check_own_folder
from monitor.messages import Report

log = logging.getLogger(__name__)

LOCK_FILE = "replay.lock"
_JOB = "[0-9a-f]" * 16
# With `--mqtt` the folder also holds a store, for its outbox.
OWN_FILES = (f"{_JOB}.jsonl", f"{_JOB}.failed", "lock", "*songpost*.db*")


def _stamp(name: str) -> object:
    try:
        status = Path(name).stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


class ResumeJournal:
    """Reports in the order of the files. The last one says where to go on from."""

    def __init__(self, output: Path, names: list[str], revision: bytes) -> None:
        self.folder = output.resolve().with_name(f"{output.resolve().name}.resume")
        check_own_folder(self.folder, LOCK_FILE, OWN_FILES)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self.folder / LOCK_FILE)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise SongpostError(
                f"another replay is writing {output}; wait for it, or choose another --output"
            ) from None
        job = hashlib.sha256(revision + repr([(name, _stamp(name)) for name in names]).encode())
        self._path = self.folder / f"{job.hexdigest()[:16]}.jsonl"
        if not self._path.exists() and any(self.folder.glob("*.jsonl")):
            log.warning(
                "the files or settings differ from those of the interrupted run, so this one starts afresh"
            )
        self._names = names
        self._last: Report | None = None

    def earlier(self) -> Iterator[Report]:
        """What is spooled. A line that a crash cut short is removed."""
        self._path.touch()
        with self._path.open("r+b") as file:
            good = 0
            for line in file:
                try:
                    self._last = Report.model_validate_json(line[: line.rindex(b"\n")])
                except (ValidationError, ValueError):
                    break
                good += len(line)
                yield self._last
            file.truncate(good)

    def remainder(self) -> tuple[list[str], float, list[str]]:
        """Once `earlier` is read: the files left, the seconds done of the first, and any that failed."""
        if self._last is None:
            return self._names, 0.0, []
        at = [printable(name) for name in self._names].index(self._last.file or "")
        log.info("resuming at %s, file %d of %d", self._last.file, at + 1, len(self._names))
        failures = self._path.with_suffix(".failed")
        failed = (
            set(failures.read_text(encoding="utf-8").splitlines()) if failures.exists() else set()
        )
        return (
            self._names[at:],
            self._last.offset_s + self._last.duration_s,
            [name for name in self._names[:at] if repr(name) in failed],
        )

    def recording(self, reports: Iterable[Report], failures: list[str]) -> Iterator[Report]:
        """Passes reports on once they are written, and notes `failures` as that list grows."""
        noted = 0
        with self._path.open("ab", buffering=0) as file:
            for report in reports:
                if len(failures) > noted:
                    with self._path.with_suffix(".failed").open("a", encoding="utf-8") as notes:
                        notes.writelines(f"{name!r}\n" for name in failures[noted:])
                    noted = len(failures)
                file.write(report.model_dump_json().encode() + b"\n")
                yield report

    def remove(self) -> None:
        self._lock.release()
        shutil.rmtree(self.folder)
