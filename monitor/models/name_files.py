"""Files of common names by scientific name: BirdNET's label files, or a user's own."""

import re
from collections.abc import Iterator
from pathlib import Path

from monitor.common.errors import UsageError
from monitor.common.tables import table_with_any
from monitor.common.text import read_text, tidy
from monitor.models.labels import COMMON_COLUMNS, SCIENTIFIC_COLUMNS, canonical
from monitor.models.written_names import is_scientific

LONGEST_NAME = 200  # that a message may carry
OWN_NAME_COLUMNS = ("vernacular_name", "vernacularname", *COMMON_COLUMNS, "name")
ENGLISH_COLUMN = "english_name"  # counts only if there is no other
_HEADING = re.compile(r"sep=.?|(scientific|latin)[ _]?(name)?\W*_?common.*", re.IGNORECASE)
_SEPARATOR = re.compile(r'"?\s*[_\t;,=|:]\s*"?')
_UNDERSCORED = re.compile(r"^([A-Z][a-z]+)_(?=[a-z-]+[_\t;,])")  # Turdus_merula_Amsel
_ONLY_UNDERSCORED = re.compile(r"[A-Z][a-z]+_[a-z-]+")  # Turdus_merula


def _pair(line: str) -> tuple[str, str]:
    """The scientific name may stand first or second. Only the first separator counts."""
    if _ONLY_UNDERSCORED.fullmatch(line) and is_scientific(line):
        return line.replace("_", " "), ""
    first, second, *_ = [*_SEPARATOR.split(_UNDERSCORED.sub(r"\1 ", line), maxsplit=1), ""]
    if is_scientific(tidy(second)) and not is_scientific(tidy(first)):
        return second, first
    return first, second


def _unquoted(line: str) -> str:
    """Without the quotes and empty cells that a spreadsheet adds. Hebrew has `"` within words."""
    line = line.strip().strip(",;\t ")
    is_quoted = line.startswith('"') or re.search(r'[\t;,]\s*"', line)
    return line.strip('"').replace('""', '"') if is_quoted else line


def _entries(path: Path) -> Iterator[tuple[int, str, str]]:
    """Each line's number, scientific name and common name, as they are written."""
    text = read_text(path)
    if table := table_with_any(SCIENTIFIC_COLUMNS, path, text):
        others = [name for name in table.columns if name and name not in SCIENTIFIC_COLUMNS]
        others = [name for name in others if name != ENGLISH_COLUMN] or others
        columns = [name for name in OWN_NAME_COLUMNS if name in others][:1] or others
        if len(columns) != 1:
            raise UsageError(f"{path}: call the column with the names to show `common_name`")
        for row in table:
            yield row.line, row.text(*SCIENTIFIC_COLUMNS), row.text(*columns)
        return
    for line_number, line in enumerate(text.splitlines(), 1):
        content = _unquoted(line.partition("#")[0])
        if not tidy(content) or _HEADING.fullmatch(content):
            continue
        scientific, common = _pair(content)
        if not tidy(scientific) or not (tidy(common) or is_scientific(tidy(scientific))):
            raise UsageError(
                f"{path}, line {line_number}: write a scientific name, `_` and the name to show, "
                "as in `Turdus merula_Amsel`"
            )
        yield line_number, scientific, common


def read_names(path: Path, *, is_published: bool = False) -> dict[str, str]:
    """From lines of `Scientific_Common`, or a table. A species with no name is passed over.

    A published file cannot be mended, so there the first of a species' two names holds.
    """
    names: dict[str, str] = {}
    for line_number, scientific, common in _entries(path):
        where = f"{path}, line {line_number}"
        scientific = tidy(scientific).capitalize()
        common = tidy(common)
        if len(common) > LONGEST_NAME:
            raise UsageError(f"{where}: a name may have at most {LONGEST_NAME} characters")
        if not scientific or not common:
            continue
        if names.setdefault(scientific, common) != common and not is_published:
            raise UsageError(f"{where}: {scientific} is already called {names[scientific]!r}")
    if not names:
        raise UsageError(f"{path} gives no names; write lines such as `Turdus merula_Amsel`")
    return names


def by_species(names: dict[str, str]) -> dict[str, str]:
    """Under `species_key`. A name that is given under an alias counts if there is no other."""
    keyed = {species_key(scientific): common for scientific, common in names.items()}
    own = {name.casefold(): common for name, common in names.items() if canonical(name) == name}
    return keyed | own


def species_key(scientific_name: str) -> str:
    return canonical(scientific_name).casefold()
