"""The layouts of annotations: Raven tables, Audacity labels, Kaleidoscope's and other CSV files."""

import logging
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from monitor.common.errors import UsageError
from monitor.common.numbers import UNITS
from monitor.common.tables import DITTO_MARKS, Record, Table, parse_table, unguarded
from monitor.common.text import lines_of, read_text

log = logging.getLogger(__name__)


def _time_columns(*titles: str) -> dict[str, str]:
    """Each title with each unit that may follow it, and the unit of that column's numbers."""
    in_units = {f"{title}_{unit}": unit for unit in UNITS["s"] for title in titles}
    return in_units | dict.fromkeys(titles, "s")


# The names that each column goes by.
FILE = (
    "file",
    "filename",
    "file_name",
    "filepath",
    "path",
    "begin_path",
    "begin_file",
    "recording",
    "in_file",
)
START = _time_columns("start_time", "begin_time", "start", "begin", "onset")
END = _time_columns("end_time", "end", "stop")
OFFSET = _time_columns("offset")
DURATION = _time_columns("duration", "delta_time")
CODE = ("species_code", "species_ebird_code")
SPECIES = (
    "manual_id",
    "scientific_name",
    "species",
    "common_name",
    *CODE,
    "annotation",
    "primary_label",
)
OTHER_LABEL = ("label", "class", "tags", "notes")
PRESENCE = ("has_bird", "hasbird")
ANY_LABEL = (*SPECIES, *OTHER_LABEL, *PRESENCE)

TABLE_SUFFIXES = {".txt", ".csv", ".tsv"}
AUDACITY_COLUMNS = ("start_s", "end_s", "species", "confidence")
TWO_NUMBERS = re.compile(r"\s*[\d.,]+\s+[\d.,]+")  # how Audacity's labels begin
_SPREADSHEET_ERROR = re.compile(r"#N/A|#[A-Z/0]+[!?]")
_NUMBER_BEGINS = re.compile(r"[-+\u2212]?[.,]?\d")


def has_column(columns: Collection[str], names: Collection[str]) -> bool:
    return any(name in columns for name in names)


def is_timed(columns: Collection[str]) -> bool:
    """A `start_time` beside a duration is more likely that of a whole recording."""
    if has_column(columns, END):
        return has_column(columns, START)
    starts = (START.keys() | OFFSET.keys()) - {"start_time", "begin_time"}
    return has_column(columns, DURATION) and has_column(columns, starts)


def _is_header(columns: Collection[str]) -> bool:
    labels_files = has_column(columns, FILE) and has_column(columns, ANY_LABEL)
    return is_timed(columns) or labels_files


def _audacity_cells(line: str) -> list[str]:
    """Split at tabs or semicolons, or else at spaces. All that follows the times is the label,
    except a number at the end, which is a confidence.
    """
    line = line.strip()
    cells = [cell.strip() for cell in re.split(r"\t|;", line)]
    if len(cells) < 2 or len(cells[0].split()) > 2:
        cells = line.split(maxsplit=2)
    cells = [cell if cell in DITTO_MARKS else unguarded(cell.strip('"')) for cell in cells]
    rest = list(filter(None, cells[2:]))
    confidence = rest.pop() if rest[1:] and _NUMBER_BEGINS.match(rest[-1]) else ""
    return [*cells[:2], "; ".join(rest), confidence]


def _parse_audacity(path: Path, text: str) -> Table:
    def records() -> Iterator[Record]:
        for line_number, line in enumerate(lines_of(text), 1):
            cells = _audacity_cells(line)
            # A backslash begins a line that holds a label's frequencies.
            is_comment = cells[0].startswith("#") and not _SPREADSHEET_ERROR.fullmatch(cells[0])
            if not any(cells) or is_comment or cells[0].startswith("\\"):
                continue
            if not all(_NUMBER_BEGINS.match(cell) for cell in cells[:2]):
                raise table.error(
                    line_number,
                    "neither Audacity labels (start, end, label) nor a header with `file` and "
                    "`scientific_name` or `has_bird`, or with `Begin Time (s)` and `End Time (s)`",
                )
            yield line_number, cells

    table = Table(path, list(AUDACITY_COLUMNS), records)
    return table


def read_label_table(path: Path) -> Table:
    """A table with a header, or else Audacity's labels, which have none."""
    text = read_text(path)
    if not text.strip() and path.suffix.lower() == ".csv":  # Audacity's labels may well be empty
        raise UsageError(f"{path} is empty; export it again")
    return parse_table(path, text, _is_header) or _parse_audacity(path, text)


def _holds_labels(path: Path) -> bool:
    text = read_text(path)
    is_audacity = not text.strip() or TWO_NUMBERS.match(text)
    return bool(is_audacity or parse_table(path, text, _is_header))


def label_tables(folder: Path) -> list[Path]:
    """The files in a folder that hold labels. Other text files are named and passed over."""
    tables = []
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() not in TABLE_SUFFIXES or path.name.startswith("."):
            continue
        if _holds_labels(path):
            tables.append(path)
        else:
            log.warning("%s holds no labels, and is passed over", path)
    return tables
