"""Text that stays text in a spreadsheet or a terminal."""

import csv
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TextIO


def plain(text: str) -> str:
    """Without control characters, which would break a row or steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


@lru_cache(maxsize=4096)
def inert(text: str) -> str:
    """A cell that no spreadsheet takes for a formula."""
    text = plain(text)
    return f"'{text}" if text.lstrip(' "').startswith(("=", "+", "-", "@")) else text


def inert_path(path: str) -> str:
    """A cell that no spreadsheet takes for a formula, and by which a program still finds the file."""
    path = plain(path)
    return path if inert(path) == path else f"./{path}"


def aligned(rows: Iterable[Sequence[object]]) -> str:
    """Rows as columns of text, for a terminal."""
    texts = [[plain("-" if cell is None else str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in texts)


def write_csv(out: TextIO, rows: Iterable[Sequence[object]]) -> None:
    cells = ([inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(out, lineterminator="\n").writerows(cells)
