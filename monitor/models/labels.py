"""Species names: one spelling for each, and the lists of them that users keep."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from monitor.common.config import Config, suggestion
from monitor.common.errors import UsageError
from monitor.common.files import atomic_write
from monitor.common.text import read_text, table_with_any, tidy

NAME_COLUMNS = ("scientific_name", "sci_name", "species", "latin_name", "common_name", "name")
THRESHOLD_COLUMNS = ("threshold", "min_confidence")
_THRESHOLD_LINE = re.compile(
    r"(?P<name>\D+?)[\s,;:=]+(?P<value>\d*[.,]?\d+(?:e-?\d+)?)\s*(?P<percent>%?)", re.IGNORECASE
)
CALL_TYPE = re.compile(
    r"[\s(\[,;:_-]*\b(songs?|singing|calls?|calling|alarm|flight|contact|begging|drumm?(ing)?"
    r"|display|nocturnal|nfc|duet|male|female|juvenile|juv|adult)\b(?= *(?:$|[^\w ]|song|call))[\s\d.)\]]*",
    re.IGNORECASE,
)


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
    """A name without what people type differently: case, hyphens and apostrophes."""
    return re.sub(r"[\s_-]+", " ", name.casefold().replace("\u2019", "'")).strip()


class Names:
    """Finds a label from its scientific name, its common name, or `Scientific_Common`."""

    def __init__(self, labels: Sequence[Label]) -> None:
        self._by_spelling = {label.common_name: column for column, label in enumerate(labels)}
        self._by_spelling |= {label.scientific_name: column for column, label in enumerate(labels)}
        self._by_key = {_key(name): column for name, column in self._by_spelling.items()}

    def find(self, name: str) -> int | None:
        """Its place among the labels."""
        whole = name.replace("_", " ")
        first_part = re.split(r"[_,;\t(]", name)[0]
        for part in (whole, first_part):
            column = self._by_key.get(_key(canonical(part)))
            if column is not None:
                return column
        return None

    def hint(self, name: str, likeness: float = 0.84) -> str:
        """A clause that names the label of which this looks like a misspelling, or nothing."""
        return suggestion(tidy(name.partition("_")[0]), self._by_spelling, likeness)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines, without comments, quotes, or the empty cells that a spreadsheet adds."""
    for number, line in enumerate(text.splitlines(), 1):
        content = line.partition("#")[0].replace('"', "").replace("\t", ";")
        content = tidy(content).strip(",; ")
        if content and not content.startswith("sep="):
            yield number, content


def read_species_list(path: Path) -> list[str]:
    """One species a line, or a table with a column of them."""
    text = read_text(path)
    if table := table_with_any(NAME_COLUMNS, path, text):
        names = [row.text(*NAME_COLUMNS) for row in table.rows]
    else:
        names = [line for _, line in _lines(text)]
    if not any(names):
        raise UsageError(f"{path} lists no species; write one name a line")
    return [name for name in names if name]


def _parse_threshold(line: str) -> tuple[str, float] | None:
    """A name and a threshold from 0 to 1, which may be written as a percentage."""
    match = _THRESHOLD_LINE.fullmatch(line)
    if not match:
        return None
    value = float(match["value"].replace(",", "."))
    if match["percent"]:
        value /= 100
    return (tidy(match["name"]), value) if value <= 1 else None


def read_thresholds(path: Path) -> dict[str, float]:
    """Lines of a species and its threshold, with or without a header."""
    text = read_text(path)
    if table := table_with_any(THRESHOLD_COLUMNS, path, text):
        lines = [
            (row.line, f"{row.text(*NAME_COLUMNS)};{row.text(*THRESHOLD_COLUMNS)}")
            for row in table.rows
        ]
    else:
        lines = list(_lines(text))
    thresholds: dict[str, float] = {}
    for number, line in lines:
        parsed = _parse_threshold(line)
        if parsed is None:
            raise UsageError(f"{path}, line {number}: write a species and a threshold from 0 to 1")
        name, value = parsed
        if thresholds.setdefault(name, value) != value:
            raise UsageError(f"{path}, line {number}: {name} already has another threshold")
    return thresholds


def write_thresholds(path: Path, thresholds: dict[str, float]) -> None:
    """Replace the file in one step, so that a running station never reads half of it."""
    with atomic_write(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("scientific_name", "threshold"), *sorted(thresholds.items())])
