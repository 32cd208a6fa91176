"""What people marked in recordings: Raven tables, Audacity labels and CSV files."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PureWindowsPath

from monitor.audio.files import SUFFIXES, find_recordings
from monitor.common.errors import UsageError
from monitor.common.text import Row, Table, number, parse_table, read_table, read_text, tidy

log = logging.getLogger(__name__)

FILE = (
    "file",
    "filename",
    "file_name",
    "filepath",
    "path",
    "begin_path",
    "begin_file",
    "recording",
)
START = ("start_s", "begin_time_s", "start_time_s", "start_time", "start", "begin")
END = ("end_s", "end_time_s", "end_time", "end", "stop")
SPECIES = (
    "scientific_name",
    "species",
    "common_name",
    "species_code",
    "species_ebird_code",
    "annotation",
    "primary_label",
)
OTHER_LABEL = ("label", "class", "tags", "notes")
PRESENCE = ("has_bird", "hasbird")
YES_NO = {
    "1": True,
    "true": True,
    "yes": True,
    "y": True,
    "0": False,
    "false": False,
    "no": False,
    "n": False,
}
NO_BIRD = {"nocall", "no call", "noise", "background", "silence"}
TABLE_SUFFIXES = {".txt", ".csv", ".tsv"}


@dataclass(frozen=True)
class Event:
    name: str  # as written; empty for a bird that was not named
    span_s: tuple[float, float] | None = None  # None: somewhere in the recording
    background: bool = False
    common_name: str = field(default="", compare=False)
    confidence: float = 1.0  # of another program's result


@dataclass
class Annotations:
    recordings: dict[Path, list[Event]] = field(default_factory=dict)  # no events: no birds
    timed: bool = False
    labels_are_sounds: bool = False  # `file, label` alone, as in a list of non-bird clips


def _key(name: str) -> str:
    return tidy(name).casefold()


class AudioIndex:
    """Finds the recording that a table means, wherever the table was made."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def files(self) -> list[Path]:
        return [Path(name) for name in find_recordings([str(self.root)])]

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        stems = defaultdict(list)
        for path in self.files:
            stems[_key(path.stem)].append(path)
        return stems

    def find(self, name: str) -> Path:
        given = PureWindowsPath(name)  # takes either kind of slash
        direct = Path(os.path.normpath(self.root / given.as_posix()))
        if direct.is_file():
            return direct
        stem = given.stem if given.suffix.lower() in SUFFIXES else given.name

        def likeness(path: Path) -> list[bool]:
            folders = zip(path.parent.parts[::-1], given.parent.parts[::-1], strict=False)
            return [_key(path.name) == _key(given.name), *(_key(a) == _key(b) for a, b in folders)]

        matches = sorted(self._by_stem.get(_key(stem), []), key=likeness, reverse=True)
        if not matches:
            raise LookupError(
                f"no recording {name!r} in {self.root}; say where the audio is with --audio"
            )
        if matches[1:] and likeness(matches[0]) == likeness(matches[1]):
            raise LookupError(f"{name!r} could be {matches[0]} or {matches[1]}; narrow --audio")
        return matches[0]

    def beside(self, table: Path) -> Path:
        """The recording of a table that names none: `x.Table.1.selections.txt` is for `x.wav`."""
        if self.root.is_file():
            return self.root
        parts = table.name.split(".")
        for stem in (".".join(parts[:count]) for count in range(len(parts) - 1, 0, -1)):
            for name in (
                stem,
                re.sub(r"[-_ ]?(labels?|annotations?|selections?)$", "", stem, flags=re.I),
            ):
                if _key(name) in self._by_stem:
                    return self.find(str(table.parent / name))
        raise LookupError(
            f"no recording in {self.root} has this table's name; give it with --audio"
        )


def _is_header(columns: Collection[str]) -> bool:
    found = set(columns)
    is_timed = bool(found & set(START) and found & set(END))
    return is_timed or bool(found & set(FILE) and found & {*SPECIES, *OTHER_LABEL, *PRESENCE})


def _audacity(path: Path, text: str) -> Table:
    rows = []
    for line_number, line in enumerate(text.splitlines(), 1):
        cells = [cell.strip().strip('"') for cell in re.split(r"\t|;", line.strip(), maxsplit=3)]
        if len(cells) < 2:
            cells = line.split(maxsplit=2)
        if not any(cells) or cells[0].startswith(
            ("\\", "#")
        ):  # a backslash begins a frequency line
            continue
        row = Row(
            path,
            line_number,
            dict(zip(("start_s", "end_s", "species", "confidence"), cells, strict=False)),
        )
        try:
            number(cells[0]), number(cells[1])
        except (ValueError, IndexError):
            raise row.error(
                "neither Audacity labels (start, end, label) nor a header with `file` and "
                "`scientific_name` or `has_bird`, or with `Begin Time (s)` and `End Time (s)`"
            ) from None
        rows.append(row)
    return Table(["start_s", "end_s", "species"], rows)


def read_label_table(path: Path) -> Table:
    text = read_text(path)
    if not text.strip() and path.suffix.lower() == ".csv":  # Audacity's labels may well be empty
        raise UsageError(f"{path} is empty; export it again")
    return parse_table(path, text, _is_header) or _audacity(path, text)


def background_species(row: Row) -> tuple[str, ...]:
    """The other birds that a recordist heard."""
    parts = re.split(r"[;|,]", row.text("background_species", "secondary_labels"))
    return tuple(name for part in parts if (name := tidy(part.strip("[]'\" "))))


def row_events(row: Row, timed: bool) -> Iterator[Event]:
    name = tidy(row.text(*SPECIES, *OTHER_LABEL))
    if any(column in row.cells for column in PRESENCE):
        answer = YES_NO.get(re.sub(r"[.,]0+$", "", row.text(*PRESENCE)).casefold())
        if answer is None:
            raise row.error(f"has_bird is {row.text(*PRESENCE)!r}; write 1 or 0")
        if not answer:
            return
    elif not name and not timed:
        raise row.error("no species is named; write `nocall` for a recording without birds")
    if name.casefold() in NO_BIRD:
        return
    span_s = None
    if timed:
        start_s, end_s = row.number(*START), row.number(*END)
        if start_s is None or end_s is None or not 0 <= start_s <= end_s:
            raise row.error("an event needs a start and an end in seconds, in that order")
        offset_s = row.number("file_offset_s")  # in a table of several files, times run on
        span_s = (start_s, end_s) if offset_s is None else (offset_s, offset_s + end_s - start_s)
    confidence = row.number("confidence") if re.match(r"[\d.,]", row.text("confidence")) else None
    yield Event(
        name, span_s, False, row.text("common_name"), 1.0 if confidence is None else confidence
    )
    yield from (Event(other, background=True) for other in background_species(row))


def _add_table(into: Annotations, path: Path, audio: AudioIndex, *, results: bool) -> None:
    table = read_label_table(path)
    columns = set(table.columns)
    timed = bool(columns & set(START) and columns & set(END))
    if into.recordings and timed != into.timed:
        raise UsageError(
            f"{path}: timed events and labels of whole files cannot be scored together"
        )
    if table.rows and not columns & {*SPECIES, *OTHER_LABEL, *PRESENCE}:
        raise UsageError(f"{path} has no column of species; call one `Species` or `Annotation`")
    into.timed, into.labels_are_sounds = timed, not timed and not columns & {*SPECIES, *PRESENCE}
    names_files = bool(columns & set(FILE))
    found: dict[str, Path] = {}
    try:
        if timed and names_files and "selection" not in columns and not results:
            for file in audio.files:  # a recording with no row has no bird
                into.recordings.setdefault(Path(os.path.normpath(file)), [])
        if not names_files:
            found[""] = audio.beside(path)
            into.recordings.setdefault(found[""], [])
    except LookupError as error:
        raise UsageError(f"{path}: {error}") from None
    for row in table.rows:
        name = row.text(*FILE)
        try:
            found[name] = found.get(name) or audio.find(name)
        except LookupError as error:
            if results:  # another program may have been run on more than was annotated
                continue
            raise row.error(str(error)) from None
        into.recordings.setdefault(found[name], []).extend(row_events(row, timed))


def label_tables(folder: Path) -> list[Path]:
    """The files in a folder that hold labels. Other text files are named and passed over."""
    tables = []
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in TABLE_SUFFIXES and not path.name.startswith("."):
            text = read_text(path)
            if (
                not text.strip()
                or re.match(r"\s*[\d.,]+\s+[\d.,]+", text)
                or parse_table(path, text, _is_header)
            ):
                tables.append(path)
            else:
                log.warning("%s holds no labels, and is passed over", path)
    return tables


def read_annotations(
    path: Path, audio: Path | None = None, *, results: bool = False
) -> Annotations:
    """One table or a folder of them. `results` are another program's, not the truth."""
    if audio and not audio.exists():
        raise UsageError(f"--audio {audio} does not exist")
    index = AudioIndex(audio or (path if path.is_dir() else path.parent))
    annotations = Annotations()
    for table in label_tables(path) if path.is_dir() else [path]:
        _add_table(annotations, table, index, results=results)
    if not annotations.recordings and not results:
        raise UsageError(f"{path} annotates no recording")
    return annotations


def read_codes(path: Path | None) -> dict[str, str]:
    """A user's table from codes to names, with the codes folded to lower case."""
    if path is None:
        return {}
    codes = ("code", "species_code", "alpha_code", "label")
    names = ("scientific_name", "species", "common_name", "name")
    meanings: dict[str, str] = {}
    for row in read_table(path, codes, names).rows:
        code, name = _key(row.text(*codes)), tidy(row.text(*names))
        if not name or meanings.setdefault(code, name) != name:
            raise row.error(f"the code {row.text(*codes)!r} needs exactly one name")
    return meanings
