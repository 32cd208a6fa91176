"""Which files go into a backup beside the store and its clips.

All data in the data folder does, whatever wrote it. Free text does not, since that is how passwords,
tokens, keys and settings are kept, unless it is a list that the settings name or part of a bundle.
"""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from monitor.common.errors import SongpostError
from monitor.common.files import PARTIAL_SUFFIX, is_litter, real_path
from monitor.formats.backup_file import is_backup, is_plain_name
from monitor.formats.outputs import is_text
from monitor.models.bundle import MANIFEST, Bundle
from monitor.station.files_in_use import FilesInUse
from monitor.store.database import FILE
from monitor.store.snapshot import SIDE_FILES

log = logging.getLogger(__name__)

LISTS_FOLDER = "lists"
MODELS_FOLDER = "models"
TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl")
SECRET_NAME = re.compile(
    r"(?i)secret(?!ary)|passw|token|credential"
    r"|\.(key|pem|der|p12|pfx|jks|kdbx|gpg|env|ya?ml|txt|zip|tar|t?gz|bz2|xz|zst|7z)$"
)
# The store and the clips go in by another way. The rest is of no use after a restore.
NOT_WALKED = re.compile(rf"{FILE}|clips|lock|lost\+found|songpost\.schema-\d+\.db")


def _bundle_files(folder: Path) -> list[Path]:
    return [folder / name for name in (MANIFEST, *Bundle.load(folder).manifest.checksums)]


def _is_bundle(folder: Path) -> bool:
    manifest = folder / MANIFEST
    return manifest.is_file() and b'"checksums"' in manifest.read_bytes()


def _is_passing(path: Path) -> bool:
    """A working file, or a hidden one: the data folder may be its user's home."""
    return path.name.startswith(".") or path.name.endswith((PARTIAL_SUFFIX, *SIDE_FILES))


@dataclass
class Contents:
    folder: Path  # the data folder, with links followed
    in_use: Sequence[FilesInUse]  # the last has the say on what a setting names
    files: dict[str, Path] = field(default_factory=dict)  # by their names in the archive
    settings: dict[str, str] = field(default_factory=dict)  # what each must name after a restore
    left_out: list[str] = field(default_factory=list)  # that the user may miss

    def _is_data(self, path: Path, name: str) -> bool:
        if not path.is_file() or not os.access(path, os.R_OK):
            return False
        if name.startswith(f"{LISTS_FOLDER}/") and not SECRET_NAME.search(
            name.removesuffix(".txt")
        ):
            return True
        is_table = path.suffix.lower() in TABLE_SUFFIXES
        return not SECRET_NAME.search(name) and (is_table or not is_text(path))

    def _walk(self, folder: Path) -> None:
        for path in sorted(folder.iterdir()):
            name = path.relative_to(self.folder).as_posix()
            if NOT_WALKED.fullmatch(name) or _is_passing(path) or is_litter(path):
                continue
            is_unwanted = any(str(real_path(path)) in each.unwanted for each in self.in_use)
            if is_unwanted or not is_plain_name(name) or not os.access(path, os.R_OK):
                self.left_out.append(name)
            elif path.is_dir() and _is_bundle(path):
                self._add_bundle(path, name)
            elif path.is_dir() and not path.is_symlink():
                self._walk(path)
            elif path.is_file() and is_backup(path):
                continue
            elif self._is_data(path, name):
                self.files[name] = path
            else:
                self.left_out.append(name)

    def _add_bundle(self, folder: Path, name: str) -> None:
        try:
            self.files |= {f"{name}/{path.name}": path for path in _bundle_files(folder)}
        except SongpostError as error:
            log.warning("the backup lacks a model: %s", error)

    def _unused_name(self, wanted: str) -> str:
        while any(f"{name}/".startswith(f"{wanted}/") for name in self.files):
            folder, _, last = wanted.rpartition("/")
            wanted = f"{folder}/new-{last}"
        return wanted

    def _name_for(self, setting: str, path: Path) -> str:
        if path.is_relative_to(self.folder):
            name = path.relative_to(self.folder).as_posix()
            if is_plain_name(name):
                return name
        folder = MODELS_FOLDER if setting == "model" else LISTS_FOLDER
        return self._unused_name(f"{folder}/{path.name if is_plain_name(path.name) else setting}")

    def _add_named(self, setting: str, path: Path) -> None:
        name = self._name_for(setting, path)
        if setting == "model":
            self._add_bundle(path, name)
        elif path.is_file():
            self.files[name] = path
        else:
            log.warning("the backup lacks %s, the file of `%s`: it is gone", path, setting)
        if name in self.files or f"{name}/{MANIFEST}" in self.files:
            self.settings[setting] = name

    def gather(self) -> Self:
        self._walk(self.folder)
        named = (pair for each in self.in_use for pair in each.wanted.items())
        for setting, path in dict.fromkeys(named):
            self._add_named(setting, Path(path))
        self.left_out = [name for name in self.left_out if name not in self.files]
        return self
