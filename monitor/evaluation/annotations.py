"""What people marked in recordings: the events in each, read from tables of labels."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from monitor.common.errors import UsageError
from monitor.common.text import Row, read_table, tidy
from monitor.evaluation.audio_index import AudioIndex, folded
from monitor.evaluation.label_tables import (
    ANY_LABEL,
    END,
    FILE,
    OTHER_LABEL,
    PRESENCE,
    SPECIES,
    START,
    has_column,
    is_timed,
    label_tables,
    read_label_table,
)

YES = {"1", "true", "yes", "y"}
NO = {"0", "false", "no", "n"}
NO_BIRD = {"nocall", "no call", "noise", "background", "silence"}
CODE_COLUMNS = ("code", "species_code", "alpha_code", "label")
NAME_COLUMNS = ("scientific_name", "species", "common_name", "name")


@dataclass(frozen=True)
class Event:
    """One bird in a recording."""

    name: str  # as written; empty for a bird that was not named
    span_s: tuple[float, float] | None = None  # None: somewhere in the recording
    background: bool = False
    common_name: str = field(default="", compare=False)
    confidence: float = 1.0  # of another program's result


@dataclass
class Annotations:
    """The events of some recordings. Either all tables gave times, or none did."""

    recordings: dict[Path, list[Event]] = field(default_factory=dict)  # no events: no birds
    timed: bool = False
    labels_are_sounds: bool = False  # `file, label` alone, as in a list of non-bird clips

    @property
    def file_names(self) -> list[str]:
        return [str(path) for path in self.recordings]

    @property
    def events(self) -> list[Event]:
        """Those of all recordings."""
        return [event for own in self.recordings.values() for event in own]


def background_species(row: Row) -> tuple[str, ...]:
    """The other birds that a recordist heard."""
    parts = re.split(r"[;|,]", row.text("background_species", "secondary_labels"))
    names = [tidy(part.strip("[]'\" ")) for part in parts]
    return tuple(name for name in names if name)


def _has_bird(row: Row) -> bool:
    written = row.text(*PRESENCE)
    answer = re.sub(r"[.,]0+$", "", written).casefold()  # a spreadsheet may write 1.0
    if answer not in YES | NO:
        raise row.error(f"has_bird is {written!r}; write 1 or 0")
    return answer in YES


def _span_s(row: Row) -> tuple[float, float]:
    """An event's start and end in its own recording."""
    start_s = row.number(*START)
    end_s = row.number(*END)
    if start_s is None or end_s is None or not 0 <= start_s <= end_s:
        raise row.error("an event needs a start and an end in seconds, in that order")
    # In a Raven table of several files, the start and the end run on from file to file.
    offset_s = row.number("file_offset_s")
    if offset_s is None:
        return start_s, end_s
    return offset_s, offset_s + end_s - start_s


def _confidence(row: Row) -> float:
    """1 unless the row states a number. People also write words there, such as `sure`."""
    is_number = re.match(r"[\d.,]", row.text("confidence"))
    confidence = row.number("confidence") if is_number else None
    return 1.0 if confidence is None else confidence


def _row_events(row: Row, *, timed: bool) -> list[Event]:
    """The row's own bird, if it has one, then its background species."""
    name = tidy(row.text(*SPECIES, *OTHER_LABEL))
    if has_column(row.cells, PRESENCE):
        if not _has_bird(row):
            return []
    elif not name and not timed:
        raise row.error("no species is named; write `nocall` for a recording without birds")
    if name.casefold() in NO_BIRD:
        return []
    event = Event(
        name,
        span_s=_span_s(row) if timed else None,
        common_name=row.text("common_name"),
        confidence=_confidence(row),
    )
    return [event, *(Event(other, background=True) for other in background_species(row))]


def _add_table(into: Annotations, path: Path, audio: AudioIndex, *, results: bool) -> None:
    table = read_label_table(path)
    columns = table.columns
    timed = is_timed(columns)
    if into.recordings and timed != into.timed:
        raise UsageError(
            f"{path}: timed events and labels of whole files cannot be scored together"
        )
    if table.rows and not has_column(columns, ANY_LABEL):
        raise UsageError(f"{path} has no column of species; call one `Species` or `Annotation`")
    into.timed = timed
    into.labels_are_sounds = not timed and not has_column(columns, (*SPECIES, *PRESENCE))

    is_raven = "selection" in columns
    found: dict[str, Path] = {}  # recordings, by the name that the table gives them
    if not has_column(columns, FILE):
        try:
            found[""] = audio.beside(path)
        except LookupError as error:
            raise UsageError(f"{path}: {error}") from None
        into.recordings.setdefault(found[""], [])
    elif timed and not is_raven and not results:
        # Such a table covers the whole folder: a recording with no row has no bird.
        for file in audio.files:
            into.recordings.setdefault(Path(os.path.normpath(file)), [])

    for row in table.rows:
        name = row.text(*FILE)
        if name not in found:
            try:
                found[name] = audio.find(name)
            except LookupError as error:
                if results:  # another program may have been run on more than was annotated
                    continue
                raise row.error(str(error)) from None
        events = into.recordings.setdefault(found[name], [])
        events += _row_events(row, timed=timed)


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
    index = AudioIndex(audio_folder(path, audio))
    tables = label_tables(path) if path.is_dir() else [path]
    annotations = Annotations()
    for table in tables:
        _add_table(annotations, table, index, results=results)
    if not annotations.recordings and not results:
        raise UsageError(f"{path} annotates no recording")
    return annotations


def read_codes(path: Path | None) -> dict[str, str]:
    """A user's table from codes to names, with the codes folded to lower case."""
    if path is None:
        return {}
    names: dict[str, str] = {}
    for row in read_table(path, CODE_COLUMNS, NAME_COLUMNS).rows:
        written = row.text(*CODE_COLUMNS)
        code = folded(written)
        name = tidy(row.text(*NAME_COLUMNS))
        if not name or names.get(code, name) != name:
            raise row.error(f"the code {written!r} needs exactly one name")
        names[code] = name
    return names
