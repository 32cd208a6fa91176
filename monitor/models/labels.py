"""Species names: one spelling for each, and the lists of them that users keep."""

import csv
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path

from monitor.common.config import Config, suggestion
from monitor.common.errors import UsageError
from monitor.common.files import atomic_write
from monitor.common.numbers import number
from monitor.common.tables import table_with_any
from monitor.common.text import read_text, tidy
from monitor.models.written_names import is_scientific, is_slip_of, names_in, spelling_key

SCIENTIFIC_COLUMNS = ("scientific_name", "sci_name", "sciname", "latin_name")
COMMON_COLUMNS = ("common_name", "com_name", "primary_com_name", "commonname", "english_name")
NAME_COLUMNS = (*SCIENTIFIC_COLUMNS, "species", *COMMON_COLUMNS, "name")
THRESHOLD_COLUMNS = ("threshold", "min_confidence")
_THRESHOLD_LINE = re.compile(r"(?P<name>\D+?)[\s,;:=]+(?P<value>\d*[.,]?\d.*)")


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


def _shared_names(labels: Sequence[Label], translated: Sequence[str]) -> dict[str, list[str]]:
    """The species that a language gives one name, by that name's `spelling_key`."""
    named = defaultdict(set)
    for label, name in zip(labels, translated, strict=False):
        if name:
            named[spelling_key(name)].add(canonical(label.scientific_name))
    return {key: sorted(species) for key, species in named.items() if len(species) > 1}


class Names:
    """Finds a label from its scientific name, its common name, or `Scientific_Common`."""

    def __init__(
        self, labels: Sequence[Label], translated: Sequence[str] = (), real: Collection[str] = ()
    ) -> None:
        """`translated` has each label's name in the user's language, or an empty text.

        `real` are all the names in that language, none of which is a slip for another.
        """
        self._real = real
        self._shared = _shared_names(labels, translated)
        self._by_spelling = {label.common_name: column for column, label in enumerate(labels)}
        self._by_spelling |= {name: column for column, name in enumerate(translated) if name}
        self._by_spelling |= {label.scientific_name: column for column, label in enumerate(labels)}
        self._by_key = {spelling_key(name): column for name, column in self._by_spelling.items()}

    def column(self, name: str) -> int | None:
        """The place among the labels of one name, which has nothing around it."""
        scientific, _, second = name.partition("_")
        spellings = [name.replace("_", " ")]
        is_second_species = is_scientific(second) and self.column(second) is not None
        if not is_second_species and not re.search(r"[,;|/+&_\t]| and ", second):
            spellings.append(scientific)
        for spelling in map(canonical, spellings):
            if self._shared and (species := self._shared.get(spelling_key(spelling))):
                raise UsageError(
                    f"{spelling!r} is the name of {' and of '.join(species)}; "
                    "write the scientific name instead"
                )
            column = self._by_spelling.get(spelling, self._by_key.get(spelling_key(spelling)))
            if column is not None:
                return column
        return None

    def split(self, text: str) -> list[str]:
        """Each name in a cell or a line, whether or not it has a label."""
        return names_in(text, lambda name: self.column(name) is not None)

    def find(self, text: str) -> int | None:
        """The place among the labels of the species in a cell, unless it names several."""
        found = {name: self.column(name) for name in self.split(text)}
        columns = {
            column for name, column in found.items() if column is not None or is_scientific(name)
        }
        return columns.pop() if len(columns) == 1 else None

    def hint(self, name: str, likeness: float = 0.84) -> str:
        """A clause that names the label of which this looks like a misspelling, or nothing."""
        return suggestion(tidy(name.partition("_")[0]), self._by_spelling, likeness)

    def meant_by(self, name: str) -> str | None:
        """The label's name that this one misses by a slip of one letter."""
        scientific, _, _ = name.partition("_")
        typed = scientific if " " in scientific else name
        meant = next((known for known in self._by_spelling if is_slip_of(typed, known)), None)
        if meant and spelling_key(typed) in map(spelling_key, self._real):
            return None
        return meant


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines, without comments, quotes, or the empty cells that a spreadsheet adds."""
    for line_number, line in enumerate(text.splitlines(), 1):
        content = line.partition("#")[0].replace('"', "").replace("\t", ";")
        content = tidy(content).strip(",; ")
        if content and not content.startswith("sep="):
            yield line_number, content


def read_species_list(path: Path) -> list[str]:
    """The lines of a list, or the cells of a table's column. `Names.split` takes each apart."""
    text = read_text(path)
    if table := table_with_any(NAME_COLUMNS, path, text):
        names = [row.text(*NAME_COLUMNS) for row in table]
    else:
        names = [line for _, line in _lines(text)]
    if not any(names):
        raise UsageError(f"{path} lists no species; write one name a line")
    return [name for name in names if name]


def threshold_lines(path: Path, text: str) -> Iterator[tuple[int, str, str]]:
    """Each line's number, name and threshold, as they are written."""
    if table := table_with_any(THRESHOLD_COLUMNS, path, text):
        for row in table:
            yield row.line, row.text(*NAME_COLUMNS), row.text(*THRESHOLD_COLUMNS)
        return
    for line_number, line in _lines(text):
        match = _THRESHOLD_LINE.fullmatch(line)
        yield (line_number, match["name"], match["value"]) if match else (line_number, "", "")


def read_thresholds(path: Path) -> dict[str, float]:
    """Lines of a species and its threshold, with or without a header."""
    thresholds: dict[str, float] = {}
    for line_number, name, written in threshold_lines(path, read_text(path)):
        where = f"{path}, line {line_number}"
        unclear = UsageError(f"{where}: write a species and a threshold from 0 to 1")
        try:
            value = number(written, "share")
        except ValueError:
            raise unclear from None
        if not name or not 0 <= value <= 1:
            raise unclear
        if thresholds.setdefault(tidy(name), value) != value:
            raise UsageError(f"{where}: {tidy(name)} already has another threshold")
    return thresholds


def write_thresholds(path: Path, thresholds: dict[str, float]) -> None:
    """Replace the file in one step, so that a running station never reads half of it."""
    with atomic_write(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("scientific_name", "threshold"), *sorted(thresholds.items())])
