"""Species names: one spelling for each, and the lists of them that users keep."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from monitor.common.config import Config, suggestion
from monitor.common.errors import UsageError
from monitor.common.text import parse_table, read_text, tidy

NAME_COLUMNS = ("scientific_name", "sci_name", "species", "latin_name", "common_name", "name")
_NUMBER = r"\d*[.,]?\d+(?:e-?\d+)?"


class Label(Config):
    scientific_name: str
    common_name: str


@cache
def _aliases() -> dict[str, str]:
    with (Path(__file__).parent / "aliases.csv").open(encoding="utf-8") as lines:
        return {row["alias"].casefold(): row["scientific_name"] for row in csv.DictReader(lines)}


def canonical(name: str) -> str:
    """The name that Songpost keeps a species under. Aliases come from `aliases.csv` alone."""
    name = tidy(name)
    return _aliases().get(name.casefold(), name)


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name.casefold().replace("\u2019", "'")).strip()


class Names:
    """Finds a label from its scientific name, its common name, or `Scientific_Common`."""

    def __init__(self, labels: Sequence[Label]) -> None:
        self._spelt = {label.common_name: column for column, label in enumerate(labels)}
        self._spelt |= {label.scientific_name: column for column, label in enumerate(labels)}
        self._columns = {_key(name): column for name, column in self._spelt.items()}

    def find(self, name: str) -> int | None:
        for part in (name.replace("_", " "), re.split(r"[_,;\t(]", name)[0]):
            column = self._columns.get(_key(canonical(part)))
            if column is not None:
                return column
        return None

    def hint(self, name: str, likeness: float = 0.84) -> str:
        """A clause that names the label of which this looks like a misspelling, or nothing."""
        return suggestion(tidy(name.partition("_")[0]), self._spelt, likeness)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.splitlines(), 1):
        content = tidy(line.partition("#")[0].replace('"', "").replace("\t", ";")).strip(",; ")
        if content and not content.startswith("sep="):
            yield number, content


def read_species_list(path: Path) -> list[str]:
    """One species a line, or a table with a column of them."""
    text = read_text(path)
    table = parse_table(path, text, lambda found: bool(set(found) & set(NAME_COLUMNS)))
    names = (
        [row.text(*NAME_COLUMNS) for row in table.rows]
        if table
        else [line for _, line in _lines(text)]
    )
    if not any(names):
        raise UsageError(f"{path} lists no species; write one name a line")
    return [name for name in names if name]


def read_thresholds(path: Path) -> dict[str, float]:
    """Lines of a species and its threshold, with or without a header."""
    text = read_text(path)
    values = ("threshold", "min_confidence")
    table = parse_table(path, text, lambda found: bool(set(found) & set(values)))
    if table:
        entries = [
            (row.line, f"{row.text(*NAME_COLUMNS)};{row.text(*values)}") for row in table.rows
        ]
    else:
        entries = list(_lines(text))
    thresholds: dict[str, float] = {}
    for number, line in entries:
        match = re.fullmatch(rf"(\D+?)[\s,;:=]+({_NUMBER})\s*(%?)", line, re.IGNORECASE)
        value = float(match[2].replace(",", ".")) / (100 if match[3] else 1) if match else -1
        if not match or not 0 <= value <= 1:
            raise UsageError(f"{path}, line {number}: write a species and a threshold from 0 to 1")
        if thresholds.setdefault(match[1], value) != value:
            raise UsageError(f"{path}, line {number}: {match[1]} already has another threshold")
    return thresholds


def write_thresholds(path: Path, thresholds: dict[str, float]) -> None:
    """Replace the file in one step, so that a running station never reads half of it."""
    partial = path.with_name(f"{path.name}.partial")
    with partial.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("scientific_name", "threshold"), *sorted(thresholds.items())])
    partial.replace(path)
