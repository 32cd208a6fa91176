"""The label files of published models, and which of their labels are birds."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from monitor.common.errors import UsageError
from monitor.common.tables import table_with_any
from monitor.common.text import read_text, tidy
from monitor.models.labels import Label, canonical
from monitor.models.written_names import bird_genera, without_call_type

log = logging.getLogger(__name__)

PERCH_HEADER = "inat2024_fsd50k"
SCIENTIFIC = ("sci_name", "scientific_name")
COMMON = ("com_name", "common_name")
OTHER_SOUNDS = r"(?i)(dog|engine|environmental|fireworks|gun|human|noise|power tools|siren|speech|background|other|silence|nocall)\b"


class _Line(NamedTuple):
    scientific_name: str
    common_name: str
    taxon_class: str = ""  # such as Aves, where the file gives one

    def label(self) -> Label:
        common_name = self.common_name or self.scientific_name
        return Label(scientific_name=tidy(self.scientific_name), common_name=tidy(common_name))


def _read_lines(path: Path) -> list[_Line]:
    """From a table, or from lines of `Scientific_Common`."""
    text = read_text(path)
    if table := table_with_any(SCIENTIFIC, path, text):
        return [_Line(row.text(*SCIENTIFIC), row.text(*COMMON), row.text("class")) for row in table]
    lines = []
    for line in map(tidy, text.splitlines()):
        if line and line != PERCH_HEADER:
            scientific_name, _, common_name = line.strip('"').partition("_")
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
            "%d labels are not birds and will never be reported, among them %s; "
            "--keep LABEL overrules that",
            len(others),
            ", ".join(others[:8]),
        )
    return [line.label() if line in birds else None for line in lines]
