"""The label files of published models, and which of their labels are birds."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from monitor.common.errors import UsageError
from monitor.common.language_codes import base_language
from monitor.common.tables import table_with_any
from monitor.common.text import lines_of, read_text, tidy
from monitor.models.labels import Label, canonical
from monitor.models.written_names import bird_genera, without_call_type

log = logging.getLogger(__name__)

PERCH_HEADER = "inat2024_fsd50k"
SCIENTIFIC = ("sci_name", "scientific_name")
COMMON = ("com_name", "common_name")
LANGUAGE_COLUMN = re.compile(r"common_name_([a-z]{2}(?:_[a-z]{2})?)")
OTHER_SOUNDS = r"(?i)(dog|engine|environmental|fireworks|gun|human|noise|power tools|siren|speech|background|other|silence|nocall)\b"


class _Line(NamedTuple):
    scientific_name: str
    common_name: str
    taxon_class: str = ""  # such as Aves, where the file gives one

    def label(self) -> Label:
        common_name = self.common_name or self.scientific_name
        return Label(scientific_name=tidy(self.scientific_name), common_name=tidy(common_name))


def _read_lines(path: Path) -> list[_Line]:
    """From a table, lines of `Scientific_Common`, or Geomodel's lines of a code and both names."""
    text = read_text(path)
    if table := table_with_any(SCIENTIFIC, path, text):
        return [_Line(row.text(*SCIENTIFIC), row.text(*COMMON), row.text("class")) for row in table]
    lines = []
    for line in lines_of(text):
        cells = [tidy(cell).strip('"') for cell in line.split("\t")]
        if len(cells) >= 3 and cells[1]:
            lines.append(_Line(cells[1], cells[2]))
        elif tidy(line) not in ("", PERCH_HEADER):
            scientific_name, _, common_name = tidy(line).strip('"').partition("_")
            lines.append(_Line(scientific_name, common_name))
    return lines


def _is_bird(line: _Line) -> bool:
    if line.taxon_class:
        return line.taxon_class.casefold() == "aves"
    genus, _, epithet = canonical(line.scientific_name).partition(" ")
    return bool(epithet) and genus in bird_genera()


def _may_be_bird(line: _Line) -> bool:
    """For a custom classifier, whose labels are names of its own."""
    return not line.taxon_class and not re.match(OTHER_SOUNDS, line.scientific_name)


def _with_one_common_name(lines: list[_Line]) -> list[_Line]:
    """A species on several outputs may have a call type where each one's common name belongs.

    They all get the one proper name that is among them, or else none.
    """
    written = defaultdict(set)
    for line in lines:
        written[line.scientific_name].add(line.common_name)
    shared = {}
    for species, names in written.items():
        if len(names) > 1:
            proper = {without_call_type(name) for name in names if not name.islower()} - {""}
            shared[species] = proper.pop() if len(proper) == 1 else ""
    return [
        line._replace(common_name=shared.get(line.scientific_name, line.common_name))
        for line in lines
    ]


def read_all_labels(path: Path) -> list[Label]:
    """One for each output, bird or not."""
    return [line.label() for line in _read_lines(path)]


def read_translations(path: Path) -> dict[str, dict[str, str]]:
    """For each language that has a column such as `common_name_de`: names by scientific name."""
    table = table_with_any(SCIENTIFIC, path, read_text(path))
    if table is None:
        return {}
    columns = {
        match[1]: match[0] for match in map(LANGUAGE_COLUMN.fullmatch, table.columns) if match
    }
    translations: dict[str, dict[str, str]] = defaultdict(dict)
    for row in table:
        for code, column in columns.items():
            # A regional column is empty where the language's own name holds.
            if name := row.text(column, columns.get(base_language(code), column)):
                translations[code][tidy(row.text(*SCIENTIFIC))] = tidy(name)
    return dict(translations)


def read_labels(path: Path, keep: Collection[str] = ()) -> list[Label | None]:
    """One for each output, None where it is no bird. `keep` names further labels that are birds."""
    lines = _with_one_common_name(_read_lines(path))
    birds = {line for line in lines if line.scientific_name in keep or _is_bird(line)}
    if not birds:
        birds = set(filter(_may_be_bird, lines))
        log.warning(
            "%s has no scientific name of a bird, so its labels are taken as they are", path
        )
    if not birds:
        raise UsageError(f"{path} names no bird")
    if others := [line.scientific_name for line in lines if line not in birds]:
        log.info(
            "%d labels are not birds and are never reported, such as %s; "
            "`models import --keep LABEL` keeps one",
            len(others),
            ", ".join(others[:3]),
        )
    return [line.label() if line in birds else None for line in lines]


def with_common_names(labels: Sequence[Label | None], named: Sequence[Label]) -> list[Label | None]:
    """A label with only a scientific name, as Perch's are, gets the common name from `named`."""
    common_names = {canonical(label.scientific_name): label.common_name for label in named}

    def completed(label: Label) -> Label:
        if label.common_name != label.scientific_name:
            return label
        common_name = common_names.get(canonical(label.scientific_name), label.common_name)
        return Label(scientific_name=label.scientific_name, common_name=common_name)

    return [label and completed(label) for label in labels]
