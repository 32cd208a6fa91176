"""Changing one species' line in a thresholds file. All other lines stay as the user wrote them."""

import codecs
import csv
import io
from collections.abc import Callable
from pathlib import Path

from monitor.common.errors import UsageError
from monitor.common.files import atomic_write
from monitor.common.tables import Table, table_with_any
from monitor.common.text import lines_of, read_text, tidy
from monitor.models.labels import (
    NAME_COLUMNS,
    THRESHOLD_COLUMNS,
    read_thresholds,
    threshold_lines,
)

NEW_FILE = "scientific_name,threshold\n"


class _PlainLines:
    """A name and a threshold on each line, and perhaps a comment. Lines are without their ends."""

    def new(self, name: str, threshold: float) -> str:
        return f"{name}, {threshold:g}"

    def changed(self, line: str, written: str, threshold: float) -> str:
        content, mark, comment = line.partition("#")
        before, _, after = content.rpartition(written)
        return f"{before}{threshold:g}{after}{mark}{comment}"

    def removed(self, line: str) -> str:
        return f"# {line}" if "#" in line else ""


class _TableLines(_PlainLines):
    """Rows under a header, which may have columns of notes."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._name_at = table.columns.index((table.among(NAME_COLUMNS) or table.columns)[0])
        self._threshold_at = table.columns.index(table.among(THRESHOLD_COLUMNS)[0])

    def _cells(self, line: str) -> list[str]:
        return next(csv.reader([line], delimiter=self._table.delimiter, skipinitialspace=True))

    def _line(self, cells: list[str], threshold: float) -> str:
        decimal_mark = "." if self._table.thousands_mark == "," else ","
        cells += [""] * (len(self._table.columns) - len(cells))
        cells[self._threshold_at] = f"{threshold:g}".replace(".", decimal_mark)
        line = io.StringIO()
        csv.writer(line, delimiter=self._table.delimiter, lineterminator="").writerow(cells)
        return line.getvalue()

    def new(self, name: str, threshold: float) -> str:
        return self._line([*[""] * self._name_at, name], threshold)

    def changed(self, line: str, written: str, threshold: float) -> str:
        return self._line(self._cells(line), threshold)

    def removed(self, line: str) -> str:
        has_notes = len(list(filter(None, self._cells(line)))) > 2
        return f"# {line}" if has_notes else ""


def _edited(path: Path, name: str, threshold: float | None, is_own: Callable[[str], bool]) -> str:
    text = read_text(path) if path.exists() else NEW_FILE
    table = table_with_any(THRESHOLD_COLUMNS, path, text)
    layout = _TableLines(table) if table else _PlainLines()
    own = {
        number: written
        for number, other, written in threshold_lines(path, text)
        if is_own(tidy(other))
    }
    lines = []
    for number, whole in enumerate(lines_of(text), 1):
        line = whole.rstrip("\r\n")
        if number not in own:
            lines.append(line)
        elif threshold is not None:
            lines.append(layout.changed(line, own[number], threshold))
        elif remnant := layout.removed(line):
            lines.append(remnant)
    if threshold is not None and not own:
        lines.append(layout.new(name, threshold))
    ending = "\r\n" if "\r\n" in text else "\n"
    return ending.join(lines) + ending


def _encoding(path: Path) -> str:
    """UTF-8, with the mark by which a spreadsheet knows it unless the file did without."""
    content = path.read_bytes() if path.exists() else b""
    try:
        content.decode("utf-8")
    except UnicodeDecodeError:
        return "utf-8-sig"
    return "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"


def change_threshold(
    path: Path, name: str, threshold: float | None, is_own: Callable[[str], bool]
) -> float | None:
    """Set a species' threshold, or with None remove it. Gives the one that the file had.

    `is_own` says whether a name in the file is that species.
    """
    before = read_thresholds(path) if path.exists() else {}
    others = {other: value for other, value in before.items() if not is_own(other)}
    with atomic_write(path) as partial:
        partial.write_text(_edited(path, name, threshold, is_own), _encoding(path), newline="")
        try:
            after = read_thresholds(partial)
        except UsageError:
            after = {"": 0}
        own = {after.pop(other) for other in list(after) if is_own(other)}
        if after != others or own != {threshold} - {None}:
            raise UsageError(f"the layout of {path} is unusual; change {name} there by hand")
    return next((value for other, value in before.items() if is_own(other)), None)
