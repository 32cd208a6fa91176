"""The label files of published models, and which of their labels are birds."""

import logging
import re
from collections.abc import Collection
from pathlib import Path

from monitor.common.errors import UsageError
from monitor.common.text import parse_table, read_text, tidy
from monitor.models.labels import Label, canonical

log = logging.getLogger(__name__)

PERCH_HEADER = "inat2024_fsd50k"
SCIENTIFIC, COMMON = ("sci_name", "scientific_name"), ("com_name", "common_name")
OTHER_SOUNDS = r"(?i)(dog|engine|environmental|fireworks|gun|human|noise|power tools|siren|speech|background|other|silence|nocall)\b"


def _bird_genera() -> set[str]:
    lines = (Path(__file__).parent / "bird_genera.txt").read_text(encoding="utf-8").splitlines()
    return {genus for line in lines if not line.startswith("#") for genus in line.split()}


def _entries(path: Path) -> list[tuple[str, str, str]]:
    """Scientific name, common name, and zoological class where the file gives one."""
    text = read_text(path)
    if table := parse_table(path, text, lambda found: bool(set(found) & set(SCIENTIFIC))):
        return [(row.text(*SCIENTIFIC), row.text(*COMMON), row.text("class")) for row in table.rows]
    lines = [
        line.strip('"') for line in map(tidy, text.splitlines()) if line and line != PERCH_HEADER
    ]
    return [
        (scientific, common, "")
        for scientific, _, common in (line.partition("_") for line in lines)
    ]


def read_labels(path: Path, keep: Collection[str] = ()) -> list[Label | None]:
    """One for each output, None where it is no bird. `keep` names birds that the list of genera lacks."""
    entries, genera = _entries(path), _bird_genera()

    def is_bird(name: str, kind: str) -> bool:
        genus, _, rest = canonical(name).partition(" ")
        return name in keep or (
            kind.casefold() == "aves" if kind else bool(rest) and genus in genera
        )

    birds = [is_bird(name, kind) for name, _, kind in entries]
    if not any(birds):  # a custom classifier with names of its own
        birds = [not kind and not re.match(OTHER_SOUNDS, name) for name, _, kind in entries]
        log.warning(
            "%s has no scientific name of a bird, so its labels are taken as they are", path
        )
    if not any(birds):
        raise UsageError(f"{path} names no bird")
    if others := [name for (name, _, _), bird in zip(entries, birds, strict=True) if not bird]:
        log.info(
            "%d labels are not birds and will never be reported, among them %s; --keep LABEL overrules that",
            len(others),
            ", ".join(others[:8]),
        )
    return [
        Label(scientific_name=tidy(name), common_name=tidy(common or name)) if bird else None
        for (name, common, _), bird in zip(entries, birds, strict=True)
    ]
