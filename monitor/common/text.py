"""The one reader of the text files and tables that people type, or save from a spreadsheet."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from monitor.common.errors import UsageError

MAX_BYTES = 512 << 20
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1250", "cp1251", "cp1252"),  # Windows: central European, Cyrillic and western
)
HEADER_WITHIN_LINES = 30
DELIMITERS = "\t,;|"
MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "#n/a", "?"}
# 1 234,5 or 1,234.5 or 1.234,5
WITH_THOUSANDS = re.compile(r"-?\d{1,3}(( \d{3})+([.,]\d+)?|(,\d{3})+\.\d+|(\.\d{3})+,\d+)")


def read_text(path: Path) -> str:
    """A file's text, in whichever of `ENCODINGS` it was saved."""
    import chardet

    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is over {MAX_BYTES >> 20} MB; is it the right file?")
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    encoding = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=MAX_BYTES)["encoding"]
    not_text = UsageError(f"{path} is not text; save it as CSV or plain text in UTF-8")
    if encoding is None:
        raise not_text
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        raise not_text from None
    if "\0" in text:
        raise not_text
    return text


def tidy(text: str) -> str:
    """One spelling of a name: composed, with single plain spaces and nothing invisible."""
    return " ".join(unicodedata.normalize("NFC", re.sub("[\u200b\ufeff]", "", text)).split())


def column_key(title: str) -> str:
    """`Begin Time (s)` -> `begin_time_s`"""
    return re.sub(r"[\W_]+", "_", title.casefold()).strip("_")


def number(text: str) -> float:
    """A finite number as people write it, with `s` or `m` after it, or a time as `h:mm:ss`.

    A lone comma is a decimal mark. Thousands are known by a space, or by a second kind of mark.
    """
    text = unicodedata.normalize("NFKC", text)
    text = re.sub("[\u2212\u2013]", "-", text)  # a minus sign or a dash
    text = text.strip().rstrip("sm ")
    if WITH_THOUSANDS.fullmatch(text):
        text = re.sub(r" |[.,](?=.*[.,])", "", text)  # only the last mark stays
    value = 0.0
    for part in text.replace(",", ".").split(":"):
        value = value * 60 + float(part)
    if not math.isfinite(value):
        raise ValueError(text)
    return value


@dataclass(frozen=True)
class Row:
    """A row of a table, which knows where it came from so that errors can say."""

    path: Path
    line: int
    cells: Mapping[str, str]  # by column key

    def text(self, *columns: str) -> str:
        """The first of these columns that has a value."""
        cells = (self.cells.get(column, "") for column in columns)
        return next((cell for cell in cells if cell.casefold() not in MISSING), "")

    def error(self, problem: str) -> UsageError:
        return UsageError(f"{self.path}, line {self.line}: {problem}")

    def number(self, *columns: str) -> float | None:
        text = self.text(*columns)
        try:
            return number(text) if text else None
        except ValueError:
            column = next(name for name in columns if self.cells.get(name) == text)
            raise self.error(f"{column} is {text!r}, which is not a plain number") from None


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[Row]


def parse_table(
    path: Path, text: str, is_header: Callable[[Collection[str]], bool]
) -> Table | None:
    """The table that starts at the first line whose column keys satisfy `is_header`."""
    lines = io.StringIO(text, newline=None).readlines()
    for skipped, line in enumerate(lines[:HEADER_WITHIN_LINES]):
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            columns = [column_key(title) for title in line.split(delimiter)]
            if is_header(columns):
                return Table(columns, _rows(path, lines, skipped + 1, delimiter, columns))
    return None


def table_with_any(wanted: Collection[str], path: Path, text: str) -> Table | None:
    """The table whose header has one of the `wanted` columns, if the text has such a header."""
    return parse_table(path, text, lambda columns: any(column in wanted for column in columns))


def _rows(
    path: Path, lines: list[str], first: int, delimiter: str, columns: list[str]
) -> list[Row]:
    named = [column for column in columns if column]
    if len(set(named)) < len(named):
        raise UsageError(
            f"{path}, line {first}: two columns are called {max(named, key=named.count)!r}"
        )
    rows = []
    reader = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True)
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if not any(cells) or cells[0].startswith("# "):
                continue
            if columns[0] and column_key(cells[0]) == columns[0]:
                continue  # the header of a table that was pasted below
            row = Row(path, first + reader.line_num, dict(zip(columns, cells, strict=False)))
            if any(cells[len(columns) :]):
                raise row.error(
                    f"more cells than columns; quote any value that holds {delimiter!r}"
                )
            holds_rows = any("\n" in cell and cell.count(delimiter) >= len(named) for cell in cells)
            if holds_rows and len(named) > 1:
                raise row.error("a quotation mark above is never closed")
            rows.append(row)
    except csv.Error as error:
        raise UsageError(f"{path}, line {first + reader.line_num}: {error}") from None
    return rows


def read_table(path: Path, *needed: Collection[str]) -> Table:
    """A table that has one column out of each group in `needed`."""

    def is_header(columns: Collection[str]) -> bool:
        return all(set(columns) & set(group) for group in needed)

    table = parse_table(path, read_text(path), is_header)
    if table is None:
        names = " and ".join(repr(next(iter(group))) for group in needed)
        raise UsageError(f"{path} needs a header line with the columns {names}")
    return table


def listed_path(row: Row, name: str, folder: Path) -> Path:
    """A file that a table names, relative to `folder`, with either kind of slash."""
    if not name:
        raise row.error("no file is named")
    return folder / Path(name.replace("\\", "/")).expanduser()
