"""The layouts of annotations: Raven tables, Audacity labels and CSV files, read as one table."""

import logging
import re
from collections.abc import Collection
from pathlib import Path

from monitor.common.errors import UsageError
from monitor.common.text import Row, Table, number, parse_table, read_text

log = logging.getLogger(__name__)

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
ANY_LABEL = (*SPECIES, *OTHER_LABEL, *PRESENCE)

TABLE_SUFFIXES = {".txt", ".csv", ".tsv"}
AUDACITY_COLUMNS = ("start_s", "end_s", "species")
TWO_NUMBERS = re.compile(r"\s*[\d.,]+\s+[\d.,]+")  # how Audacity's labels begin


def has_column(columns: Collection[str], names: Collection[str]) -> bool:
    return any(name in columns for name in names)


def is_timed(columns: Collection[str]) -> bool:
    return has_column(columns, START) and has_column(columns, END)


def _is_header(columns: Collection[str]) -> bool:
    labels_files = has_column(columns, FILE) and has_column(columns, ANY_LABEL)
    return is_timed(columns) or labels_files


def _audacity_cells(line: str) -> list[str]:
    """Split at tabs or semicolons, or else at spaces."""
    cells = re.split(r"\t|;", line.strip(), maxsplit=3)
    if len(cells) < 2:
        return line.split(maxsplit=2)
    return [cell.strip().strip('"') for cell in cells]


def _parse_audacity(path: Path, text: str) -> Table:
    rows = []
    for line_number, line in enumerate(text.splitlines(), 1):
        cells = _audacity_cells(line)
        # A backslash begins a line that holds a label's frequencies.
        if not any(cells) or cells[0].startswith(("\\", "#")):
            continue
        by_column = dict(zip((*AUDACITY_COLUMNS, "confidence"), cells, strict=False))
        row = Row(path, line_number, by_column)
        try:
            number(cells[0])
            number(cells[1])
        except (ValueError, IndexError):
            raise row.error(
                "neither Audacity labels (start, end, label) nor a header with `file` and "
                "`scientific_name` or `has_bird`, or with `Begin Time (s)` and `End Time (s)`"
            ) from None
        rows.append(row)
    return Table(list(AUDACITY_COLUMNS), rows)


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
