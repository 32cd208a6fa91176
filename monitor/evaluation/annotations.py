"""What people marked in recordings: the events in each, read from tables of labels."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from monitor.common.errors import UsageError
from monitor.common.tables import Row, read_table
from monitor.common.text import tidy
from monitor.evaluation.audio_index import AudioIndex, folded
from monitor.evaluation.events import Event, Events
from monitor.evaluation.label_rows import RowReader
from monitor.evaluation.label_tables import (
    ANY_LABEL,
    FILE,
    PRESENCE,
    SPECIES,
    label_tables,
    read_label_table,
)
from monitor.models.labels import COMMON_COLUMNS, NAME_COLUMNS
from monitor.models.written_names import is_scientific

log = logging.getLogger(__name__)

CODE_COLUMNS = ("code", "species_code", "alpha_code", "spec", "label")


@dataclass
class Annotations:
    """The events of some recordings. Either all tables gave times, or none did."""

    recordings: dict[Path, Events] = field(default_factory=dict)  # no events: no birds
    timed: bool = False
    labels_are_sounds: bool = False  # `file, label` alone, as in a list of non-bird clips
    tables: list[Path] = field(default_factory=list)  # those that were read
    table_of: dict[Path, Path] = field(default_factory=dict)  # the last to mention each recording

    @property
    def file_names(self) -> list[str]:
        return [str(path) for path in self.recordings]

    @property
    def events(self) -> Iterator[Event]:
        """Those of all recordings."""
        return (event for own in self.recordings.values() for event in own)

    @property
    def unmentioned(self) -> list[Path]:
        """The recordings that have no bird only because no row names them."""
        return [path for path in self.recordings if path not in self.table_of]


class _Reader:
    """Gathers the tables of one set of recordings."""

    def __init__(self, audio: AudioIndex, *, results: bool) -> None:
        self.annotations = Annotations()
        self._audio = audio
        self._results = results
        self._covers_folder = False

    def _events_of(self, recording: Path, table: Path) -> Events:
        self.annotations.table_of[recording] = table
        return self.annotations.recordings.setdefault(recording, Events())

    def _events_named(self, name: str, row: Row) -> Events:
        try:
            return self._events_of(self._audio.find(name), row.table.path)
        except LookupError as error:
            if self._results:  # another program may have been run on more than was annotated
                return Events()
            raise row.error(str(error) if name else "no file is named") from None

    def _cover_folder(self) -> None:
        """A plain table of timed events covers its folder: a recording with no row has no bird."""
        if not self._covers_folder:
            self._covers_folder = True
            for file in self._audio.files:
                self.annotations.recordings.setdefault(Path(os.path.normpath(file)), Events())

    def add_table(self, path: Path) -> None:
        into = self.annotations
        table = read_label_table(path)
        reader = RowReader(table, results=self._results)
        if into.recordings and reader.timed != into.timed:
            raise UsageError(
                f"{path}: timed events and labels of whole files cannot be scored together"
            )
        if not table.among(ANY_LABEL) and any(table):
            raise UsageError(f"{path} has no column of species; call one `Species` or `Annotation`")
        into.tables.append(path)
        into.timed = reader.timed
        into.labels_are_sounds = not reader.timed and not table.among((*SPECIES, *PRESENCE))

        by_name: dict[str, Events] = {}  # by the name that the table gives each recording
        lists_its_recordings = "selection" in table.columns or reader.is_kaleidoscope
        if not table.among(FILE):
            try:
                by_name[""] = self._events_of(self._audio.beside(path), path)
            except LookupError as error:
                raise UsageError(f"{path}: {error}") from None
        elif reader.timed and not lists_its_recordings and not self._results:
            self._cover_folder()

        unreviewed = 0
        for row in table:
            if reader.is_unreviewed(row):
                unreviewed += 1
                continue
            name = reader.file(row)
            if name not in by_name:
                by_name[name] = self._events_named(name, row)
            reader.add(row, by_name[name])
        if unreviewed:
            log.warning("%s: rows with no MANUAL ID are left out, %d in all", path, unreviewed)


def audio_folder(annotations: Path, audio: Path | None) -> Path:
    """Where the recordings are: as the user said, or else beside the annotations."""
    if audio:
        return audio
    return annotations if annotations.is_dir() else annotations.parent


def read_annotations(
    path: Path, audio: Path | None = None, *, results: bool = False
) -> Annotations:
    """One table or a folder of them. `results` are another program's, not the ground truth."""
    if audio and not audio.exists():
        raise UsageError(f"--audio {audio} does not exist")
    reader = _Reader(AudioIndex(audio_folder(path, audio)), results=results)
    for table in label_tables(path) if path.is_dir() else [path]:
        reader.add_table(table)
    if not reader.annotations.recordings and not results:
        raise UsageError(f"{path} annotates no recording")
    return reader.annotations


def read_codes(path: Path | None) -> dict[str, str]:
    """A table from codes to names, such as eBird's taxonomy. The codes are folded to lower case.

    A common name beside a scientific one serves as a code too.
    """
    if path is None:
        return {}
    names: dict[str, str] = {}
    other_codes: dict[str, str] = {}  # each leads to its row's own code
    species_of: dict[str, str] = {}  # eBird reports a subspecies as its species
    for row in read_table(path, CODE_COLUMNS, NAME_COLUMNS):
        written = row.text(*CODE_COLUMNS)
        code = folded(written)
        name = tidy(row.text(*NAME_COLUMNS))
        if not code:
            continue
        if not name or names.setdefault(code, name) != name:
            raise row.error(f"the code {written!r} needs exactly one name")
        species_of[code] = folded(row.text("report_as"))
        for column in row.table.among((*CODE_COLUMNS, *COMMON_COLUMNS)):
            other_codes.setdefault(folded(row.text(column)), code)
    names = {code: names.get(species_of[code], name) for code, name in names.items()}
    return {other: names[code] for other, code in other_codes.items() if other} | names


def spelt_out(name: str, code: str, codes: dict[str, str]) -> str:
    """What `codes` makes of a name, or else of the code beside a name that may be translated."""
    if folded(name) in codes:
        return codes[folded(name)]
    return name if is_scientific(name) else codes.get(folded(code), name)
