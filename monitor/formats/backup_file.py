"""A backup's file: a ZIP archive that begins with a manifest, and ends with its own checksum.

The checksum is the archive's comment. It is the SHA-256 of every byte before it.
"""

import hashlib
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from pydantic import Field

from monitor.common.errors import SongpostError, UsageError
from monitor.common.files import atomic_write, sync
from monitor.messages import Part

FORMAT = 1
MANIFEST = "songpost-backup.json"
FIRST_NAME_BYTE = 30  # in any ZIP archive
DIGEST_BYTES = 64
BLOCK_BYTES = 1 << 20
LARGEST_MANIFEST_BYTES = 1 << 16
LONGEST_NAME_BYTES = 255
PACKED_SUFFIXES = (".flac", ".onnx", ".tflite", ".weights", ".mp3", ".opus", ".wav")
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


class BackupManifest(Part):
    format: int = FORMAT
    songpost: str = ""  # its version
    created: str = ""
    # For each setting whose file lay outside the data folder: its name in the archive.
    settings: dict[str, str] = Field(default_factory=dict)


class BackupDamaged(SongpostError):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(
            f"{path} is damaged ({cause}), so nothing was restored; "
            "copy it again, or use an earlier backup"
        )


def is_plain_name(name: str) -> bool:
    """Whether it names, on any system, a file below a folder that is not hidden."""
    has_odd_letter = re.search(r"[\\\x00-\x1f\ud800-\udfff]", name)
    are_parts_plain = all(
        0 < len(part.encode(errors="replace")) <= LONGEST_NAME_BYTES and not part.startswith(".")
        for part in name.split("/")
    )
    return are_parts_plain and not has_odd_letter and not PureWindowsPath(name).drive


def is_backup(path: Path) -> bool:
    """By its beginning, so one that is cut short counts."""
    with path.open("rb") as file:
        beginning = file.read(FIRST_NAME_BYTE + len(MANIFEST))
    return beginning.startswith(b"PK") and beginning.endswith(MANIFEST.encode())


def _digest(path: Path) -> bytes:
    digest = hashlib.sha256()
    left_bytes = path.stat().st_size - DIGEST_BYTES
    with path.open("rb") as file:
        while left_bytes > 0 and (block := file.read(min(left_bytes, BLOCK_BYTES))):
            digest.update(block)
            left_bytes -= len(block)
    return digest.hexdigest().encode()


def seal(path: Path) -> None:
    """Write the checksum over the archive's comment."""
    digest = _digest(path)
    with path.open("r+b") as file:
        file.seek(-DIGEST_BYTES, os.SEEK_END)
        file.write(digest)


class BackupWriter:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive

    def add(self, path: Path, name: str) -> bool:
        """False if the file has gone."""
        is_packed = path.suffix.lower() in PACKED_SUFFIXES
        try:
            self._archive.write(path, name, zipfile.ZIP_STORED if is_packed else None)
        except FileNotFoundError:
            return False
        return True


@contextmanager
def writing(path: Path, manifest: BackupManifest) -> Iterator[BackupWriter]:
    """The file appears whole or not at all. Only its owner may read a new one."""
    with atomic_write(path) as partial:
        partial.touch(0o600)
        with zipfile.ZipFile(
            partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            archive.comment = b"0" * DIGEST_BYTES
            archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
            yield BackupWriter(archive)
        seal(partial)


def check_whole(path: Path) -> None:
    """Refuse a file that is not a backup, or in which any byte has changed."""
    if not path.exists():
        raise UsageError(f"there is no file {path}")
    if not path.is_file() or not is_backup(path):
        raise SongpostError(f"{path} is not a file that `songpost backup` wrote, or it is damaged")
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - DIGEST_BYTES, 0))
        stated = file.read()
    if stated != _digest(path):
        raise BackupDamaged(path, "it is cut short, or does not match its checksum")


def _check_members(members: list[zipfile.ZipInfo]) -> None:
    names = {member.filename for member in members}
    if len(names) < len(members):
        raise ValueError("it holds two files of one name")
    for member in members:
        name = member.filename
        if not is_plain_name(name):
            raise ValueError(f"it holds a file called {name[:80]!r}")
        if any(name[: slash.start()] in names for slash in re.finditer("/", name)):
            raise ValueError(f"it holds {name[:80]!r} within a file")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("it is packed in an unknown way")


def _manifest(archive: zipfile.ZipFile, path: Path) -> BackupManifest:
    if MANIFEST not in archive.namelist():
        raise ValueError("it has no manifest")
    with archive.open(MANIFEST) as file:
        content = file.read(LARGEST_MANIFEST_BYTES)
    try:
        manifest = BackupManifest.model_validate_json(content)
    except ValueError:
        raise ValueError("its manifest cannot be read") from None
    if manifest.format > FORMAT:
        raise SongpostError(f"{path} was written by a newer Songpost; upgrade to restore it")
    return manifest


def unpack(path: Path, folder: Path) -> BackupManifest:
    """Write its files into an empty folder. Each is an ordinary file, whatever the archive says."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _manifest(archive, path)
            members = [each for each in archive.infolist() if each.filename != MANIFEST]
            _check_members(members)
            needed_bytes = sum(member.file_size for member in members)
            if needed_bytes > shutil.disk_usage(folder).free:
                raise SongpostError(
                    f"{path} needs {needed_bytes / 1e6:.0f} MB, which the disk does not have free"
                )
            for member in members:
                target = folder / member.filename
                target.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as packed, target.open("xb") as file:
                    shutil.copyfileobj(packed, file)
                sync(target)
    except _ZIP_FAULTS as error:
        raise BackupDamaged(path, error) from None
    return manifest
