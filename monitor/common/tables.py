"""The one reader of the tables that people type, or save from a spreadsheet.

Rows are made as they are asked for, so a table costs little more memory than its text.
"""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from monitor.common.errors import UsageError
from monitor.common.files import user_path
from monitor.common.numbers import decimal_mark, number
from monitor.common.text import lines_of, read_text

HEADER_WITHIN_LINES = 30
MARKS_WITHIN_ROWS = 1000
DELIMITERS = "\t,;|"
MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "#n/a", "?"}
DITTO_MARKS = frozenset(
    (
        '"',
        "''",
        "\u201c",
        "\u201d",
        "\u201e",
        "\u2033",
        "\u3003",
        '-"-',
        "-//-",
        "ditto",
        "Ditto",
        "DITTO",
        "do.",
        "idem",
        '""',
    )
)
_GUARDED_FORMULA = re.compile(r"""'[ "]*[-=+@]""")  # as Songpost's own tables hold one
_PLAIN_SECONDS = re.compile(r"[0-9]{1,9}(\.[0-9]+)?")

Record = tuple[int, list[str]]  # the line on which a row begins, and its cells


def column_key(title: str) -> str:
    """`Begin Time (s)` -> `begin_time_s`"""
    return re.sub(r"[\W_]+", "_", title.casefold()).strip("_")


@dataclass(slots=True)
class Row:
    """A row of a table, which knows where it came from so that errors can say."""

    table: "Table"
    line: int
    cells: dict[str, str]  # by column key

    def text(self, *columns: str) -> str:
        """The first of these columns that has a value."""
        for column in columns:
            cell = self.cells.get(column)
            if cell and cell.casefold() not in MISSING:
                return cell
        return ""

    def error(self, problem: str) -> UsageError:
        return self.table.error(self.line, problem)

    def number(self, *columns: str, unit: str = "", bare: str = "") -> float | None:
        """The first of these columns that has a value. `unit` and `bare` are as for `number`."""
        text = self.text(*columns)
        if not text:
            return None
        doubtful = self.table.thousands_mark
        if unit == bare == "s" and doubtful != "." and _PLAIN_SECONDS.fullmatch(text):
            return float(text)  # nearly every cell of a long table
        try:
            return number(text, unit, doubtful=doubtful, bare=bare)
        except ValueError as error:
            column = next(name for name in columns if self.cells.get(name) == text)
            raise self.error(f"{column} is {text!r}, which {error}") from None


@dataclass
class Table:
    """`records` gives the rows under the header, afresh each time that it is called."""

    path: Path
    columns: list[str]
    records: Callable[[], Iterable[Record]]
    delimiter: str = "\t"

    def error(self, line: int, problem: str) -> UsageError:
        return UsageError(f"{self.path}, line {line}: {problem}")

    def among(self, names: Iterable[str]) -> tuple[str, ...]:
        """Those of the names that are columns here."""
        return tuple(name for name in names if name in self.columns)

    @cached_property
    def thousands_mark(self) -> str:
        """The mark that may set off thousands here: the one that other cells show is not decimal.

        Where no cell shows it, semicolons between cells speak for decimal commas.
        """
        records = islice(self.records(), MARKS_WITHIN_ROWS)
        marks = {decimal_mark(cell) for _, cells in records for cell in cells} - {None}
        if marks == {","}:
            return "."
        return "" if self.delimiter == ";" and not marks else ","

    def __iter__(self) -> Iterator[Row]:
        """A ditto mark is replaced by the cell above it."""
        above: dict[str, str] | None = None
        for line, cells in self.records():
            by_column = dict(zip(self.columns, cells, strict=False))
            if not DITTO_MARKS.isdisjoint(cells):
                if above is None:
                    raise self.error(line, "a ditto mark has no row above it")
                for column, cell in by_column.items():
                    if cell in DITTO_MARKS:
                        by_column[column] = above.get(column, "")
            above = by_column
            yield Row(self, line, by_column)


def unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    return cell[1:] if _GUARDED_FORMULA.match(cell) else cell


class _DelimitedText:
    """The rows under a header. A quotation mark that stands alone is a ditto, and opens nothing."""

    def __init__(
        self, path: Path, text: str, header_line: int, titles: list[str], delimiter: str
    ) -> None:
        self._path = path
        self._text = text
        self._header_line = header_line
        self._titles = {title.strip(' "\r\n').casefold() for title in titles} - {""}
        self._columns = [column_key(title) for title in titles]
        self._delimiter = delimiter
        edge = re.escape(delimiter)
        self._quotation = re.compile(
            rf'(?:^|(?<={edge})) *(?:(?P<ditto>") *(?=[{edge}\r\n]|\Z)|"(?:[^"]|"")*+"?)'
        )

    def _error(self, line: int, problem: str) -> UsageError:
        return UsageError(f"{self._path}, line {line}: {problem}")

    def _quoted_cells(
        self, line_number: int, line: str, rest: Iterator[tuple[int, str]]
    ) -> list[str]:
        """The row that begins with `line`. It takes more from `rest` while a quotation is open."""
        never_closed = self._error(line_number, "a quotation mark is never closed; remove it")

        def lines() -> Iterator[str]:
            yield self._quotation.sub(lambda found: '""""' if found["ditto"] else found[0], line)
            for _, following in rest:
                yield following
            raise never_closed

        try:
            cells = next(csv.reader(lines(), delimiter=self._delimiter, skipinitialspace=True))
        except csv.Error:  # the quotation has run on past the longest cell
            raise never_closed from None
        # Another stray mark may have closed it. The cell then holds the rows between the two.
        delimiters_in_a_row = 1 if self._delimiter == "\t" else len(self._titles) - 1
        for cell in cells:
            has_lines = "\n" in cell.strip() or "\r" in cell.strip()
            if has_lines and cell.count(self._delimiter) >= delimiters_in_a_row:
                raise never_closed
        return cells

    def _is_header_again(self, line_number: int, cells: list[str]) -> bool:
        """Whether this is the header of a table that was pasted below."""
        keys = [column_key(cell) for cell in cells]
        if list(filter(None, keys)) == list(filter(None, self._columns)):
            return True
        if len({*filter(None, keys)} & {*self._columns}) > 1:
            raise self._error(
                line_number, "a second header has other columns; give it a file of its own"
            )
        return False

    def records(self) -> Iterator[Record]:
        lines = islice(enumerate(lines_of(self._text), 1), self._header_line, None)
        width = len(self._columns)
        for line_number, line in lines:
            if line.startswith("# "):
                continue
            if '"' in line:
                raw = self._quoted_cells(line_number, line, lines)
            else:
                raw = line.split(self._delimiter)
            cells = [cell.strip() for cell in raw]
            if not any(cells) or cells[0].startswith("# "):
                continue
            if cells[0].casefold() in self._titles and self._is_header_again(line_number, cells):
                continue
            if len(cells) > width and any(cells[width:]):
                raise self._error(
                    line_number,
                    f"more cells than columns; quote any value that holds {self._delimiter!r}",
                )
            yield line_number, list(map(unguarded, cells)) if "'" in line else cells


def parse_table(
    path: Path, text: str, is_header: Callable[[Collection[str]], bool]
) -> Table | None:
    """The table that starts at the first line whose column keys satisfy `is_header`."""
    for line_number, line in enumerate(islice(lines_of(text), HEADER_WITHIN_LINES), 1):
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            titles = line.split(delimiter)
            columns = [column_key(title) for title in titles]
            if not is_header(columns):
                continue
            named = [column for column in columns if column]
            if len(set(named)) < len(named):
                raise UsageError(
                    f"{path}, line {line_number}: two columns are called {max(named, key=named.count)!r}"
                )
            rows = _DelimitedText(path, text, line_number, titles, delimiter)
            return Table(path, columns, rows.records, delimiter)
    return None


def table_with_any(wanted: Collection[str], path: Path, text: str) -> Table | None:
    """The table whose header has one of the `wanted` columns, if the text has such a header."""
    return parse_table(path, text, lambda columns: any(column in wanted for column in columns))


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
    return folder / user_path(name.replace("\\", "/"))
