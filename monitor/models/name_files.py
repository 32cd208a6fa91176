"""Files of common names by scientific name: BirdNET's label files, or a user's own."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from monitor.common.errors import UsageError
from monitor.common.tables import Table, table_with_any
from monitor.common.text import read_text, tidy
from monitor.models.labels import COMMON_COLUMNS, SCIENTIFIC_COLUMNS, canonical
from monitor.models.written_names import is_scientific

LONGEST_NAME = 200  # that a message may carry
OWN_NAME_COLUMNS = ("vernacular_name", "vernacularname", *COMMON_COLUMNS, "name")
ENGLISH_COLUMN = "english_name"  # counts only if there is no other
HOW_TO_WRITE = "write a scientific name, `_` and one name to show, as in `Turdus merula_Amsel`"
_HEADING = re.compile(r"sep=.?|(scientific|latin)[ _]?(name)?\W*_?common.*", re.IGNORECASE)
_UNDERSCORED = re.compile(r"[A-Z][a-z]+_[a-z-]+(?=[_\t;,]|$)")  # Turdus_merula


def _cells(line: str) -> list[str]:
    """The names on a line. A comma after BirdNET's `_` belongs to the common name."""
    binomial = _UNDERSCORED.match(line)
    if binomial and is_scientific(binomial[0]):
        line = line.replace("_", " ", 1)
    delimiter = next((mark for mark in "\t;" if mark in line), None)
    if delimiter is None:
        delimiter = "," if "," in line.partition("_")[0] else "\t"
    cells = [cell for cell in next(csv.reader([line], delimiter=delimiter)) if tidy(cell)]
    if len(cells) == 1:
        cells = re.split("[_=|:]", cells[0], maxsplit=1)
    return [tidy(cell).strip('"') for cell in cells if tidy(cell)]


def _line_entries(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and names. A scientific name that stands second is put first."""
    for line_number, line in enumerate(text.splitlines(), 1):
        content = line.partition("#")[0].strip().strip(",;\t ")
        if not tidy(content) or _HEADING.fullmatch(content):
            continue
        cells = _cells(content[: 4 * LONGEST_NAME])
        yield line_number, sorted(cells, key=is_scientific, reverse=True)


def _table_entries(table: Table, path: Path) -> Iterator[tuple[int, list[str]]]:
    others = [name for name in table.columns if name and name not in SCIENTIFIC_COLUMNS]
    others = [name for name in others if name != ENGLISH_COLUMN] or others
    columns = [name for name in OWN_NAME_COLUMNS if name in others][:1] or others
    if len(columns) != 1:
        raise UsageError(f"{path}: call the column with the names to show `common_name`")
    for row in table:
        scientific = row.text(*SCIENTIFIC_COLUMNS).replace("_", " ")
        cells = [tidy(scientific), tidy(row.text(*columns))]
        if all(cells):
            yield row.line, cells


def _add(names: dict[str, str], cells: list[str]) -> str | None:
    """Add one line's names, or say what is wrong with them."""
    if len(cells) == 1 and is_scientific(cells[0]):
        return None  # not translated yet
    if len(cells) != 2 or "_" in cells[0]:
        return HOW_TO_WRITE
    scientific = cells[0].capitalize()
    common = cells[1]
    if len(common) > LONGEST_NAME:
        return f"a name may have at most {LONGEST_NAME} characters"
    if names.setdefault(scientific, common) != common:
        return f"{scientific} is already called {names[scientific]!r}"
    return None


def read_names(path: Path, *, is_published: bool = False) -> dict[str, str]:
    """From lines of `Scientific_Common`, or a table. A species with no name is passed over.

    A published file cannot be mended, so there a faulty line is passed over too.
    """
    text = read_text(path, must_be_sure=not is_published)
    table = table_with_any(SCIENTIFIC_COLUMNS, path, text)
    names: dict[str, str] = {}
    for line_number, cells in _table_entries(table, path) if table else _line_entries(text):
        problem = _add(names, cells)
        if problem and not is_published:
            raise UsageError(f"{path}, line {line_number}: {problem}")
    if not names and not is_published:
        raise UsageError(f"{path} gives no names; {HOW_TO_WRITE}")
    return names


def species_key(scientific_name: str) -> str:
    return canonical(scientific_name).casefold()


def by_species(names: dict[str, str]) -> dict[str, str]:
    """Under `species_key`. A name that is given under an alias counts if there is no other."""
    keyed = {species_key(scientific): common for scientific, common in names.items()}
    own = {name.casefold(): common for name, common in names.items() if canonical(name) == name}
    return keyed | own
