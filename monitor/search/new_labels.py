"""Which of the names in some examples are taught, and how each is spelt."""

import logging
from collections.abc import Iterable, Sequence

from monitor.common.errors import UsageError
from monitor.common.text import first_few, tidy
from monitor.models.bundle import Manifest
from monitor.models.labels import canonical
from monitor.models.written_names import spelling_key

log = logging.getLogger(__name__)

BACKGROUND = "background"
LONGEST_LABEL = 200


class NewLabels:
    """A species that the model names already is never taught, since its results must not change."""

    def __init__(self, manifest: Manifest, only: Sequence[str] = ()) -> None:
        self._model = manifest.name
        self._known = {
            spelling_key(name)
            for each in manifest.labels[: manifest.first_taught]
            for name in (
                each.scientific_name,
                each.common_name,
                f"{each.scientific_name}_{each.common_name}",
            )
        }
        self._only = {spelling_key(tidy(name)): tidy(name) for name in only}
        self._spellings = {spelling_key(name): name for name in manifest.taught} | self._only
        self._met: dict[str, None] = dict.fromkeys(self._only.values())
        self._passed_over: dict[str, None] = {}
        for name in self._only.values():
            self.check(name)

    def _is_known(self, name: str) -> bool:
        return spelling_key(canonical(name)) in self._known

    def check(self, name: str) -> None:
        """Refuse a name that cannot be taught."""
        if not name.isprintable() or not 0 < len(name) <= LONGEST_LABEL:
            raise UsageError(f"the label {name!r} must be text of 1 to {LONGEST_LABEL} characters")
        if spelling_key(name) == BACKGROUND:
            raise UsageError(f"{name!r} stands for what is no label; choose another name")
        if self._is_known(name):
            raise UsageError(
                f"{self._model} names {name} already; give the sound a name of its own, "
                f"such as '{name} alarm call'"
            )

    def of(self, written: Iterable[str]) -> frozenset[str]:
        """Those that are taught. Names that differ only in case or spacing are one."""
        labels = set()
        for name in map(tidy, written):
            key = spelling_key(name)
            if not name or key == BACKGROUND or (self._only and key not in self._only):
                continue
            if self._is_known(name):
                self._passed_over[name] = None
                continue
            self.check(name)
            labels.add(self._spellings.setdefault(key, name))
        self._met |= dict.fromkeys(sorted(labels))
        return frozenset(labels)

    def to_teach(self) -> list[str]:
        """Once all the examples have been read."""
        known = first_few(list(self._passed_over))
        if known and not self._met:
            raise UsageError(
                f"there is nothing new to teach: {self._model} names {known} already; "
                "give a call type a name of its own"
            )
        if not self._met:
            raise UsageError("there is nothing to teach: no example has a label")
        if known:
            log.warning("%s names %s already, so those serve as background", self._model, known)
        return sorted(self._met)
