"""Making Songpost's detections of another program's rows, and counting those that make none."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from zoneinfo import ZoneInfo

from monitor.common.numbers import number
from monitor.common.place import Place
from monitor.common.text import first_few, tidy
from monitor.formats.local_times import LocalTimes
from monitor.models.labels import Label, canonical
from monitor.models.written_names import is_scientific
from monitor.settings import slug
from monitor.store.birdnet_databases import ForeignDatabase, ForeignRow
from monitor.store.importing import Arrival
from monitor.store.verdicts import Verdict

log = logging.getLogger(__name__)

VERDICTS: dict[str | None, Verdict] = {"correct": "confirmed", "false_positive": "rejected"}
LAST_TIME_S = 32_503_680_000  # the year 3000, which no report can state
LONGEST_NAME = 200
NO_PLACES = ((0, 0), (-1, -1))  # what those programs write until they are given one


def _number(value: float | str | None) -> float:
    if value is None:
        raise ValueError("it is missing")
    return number(value, "share") if isinstance(value, str) else float(value)


def _place(row: ForeignRow) -> Place | None:
    with suppress(ValueError, TypeError):
        latitude = float(row.latitude or 0)
        longitude = float(row.longitude or 0)
        if abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude, longitude) not in NO_PLACES:
            return Place(latitude, longitude)
    return None


class ForeignHistory:
    """The detections in a database. Its counts are complete once they have all been taken."""

    def __init__(
        self,
        database: ForeignDatabase,
        zone: ZoneInfo,
        known: Iterable[Label],
        other_sounds: str,
    ) -> None:
        """`known` give common names, the first of them first. `other_sounds` is a pattern."""
        self.program = database.program
        self.zone = zone
        self.place: Place | None = None  # the latest that a row states
        self.taken = 0
        self.not_species: Counter[str] = Counter()
        self.unreadable: list[int] = []  # the numbers of rows
        self._rows = database.rows
        self._times = LocalTimes(zone)
        self._other_sounds = other_sounds
        self._common_names: dict[str, str] = {}
        for label in known:
            self._common_names.setdefault(canonical(label.scientific_name), label.common_name)
        self._label = cache(self._find_label)
        self._source = cache(self._find_source)
        self._model = cache(self._find_model)

    def _is_other_animal(self, name: str) -> bool:
        """Such as a frog. Perch writes its sounds as one word, or with `_` between the words."""
        if name in self._common_names:
            return True
        return " " in name and not re.match(self._other_sounds, name)

    def _find_label(self, written: str, common_name: str | None) -> Label | None:
        """None for a sound that is no species."""
        scientific_name, _, own_common_name = tidy(written).partition("_")
        if " " not in scientific_name:  # then the mark is part of the name
            scientific_name = tidy(written)
            own_common_name = ""
        usual_spelling = scientific_name.replace("_", " ").capitalize()
        if is_scientific(usual_spelling) or canonical(usual_spelling) != usual_spelling:
            scientific_name = usual_spelling
        elif scientific_name and not self._is_other_animal(scientific_name):
            return None
        scientific_name = canonical(scientific_name)
        if not 0 < len(scientific_name) <= LONGEST_NAME:
            raise ValueError("it is no name")
        stated = tidy(common_name or own_common_name)[:LONGEST_NAME]
        common_name = self._common_names.get(scientific_name) or stated or scientific_name
        return Label(scientific_name=scientific_name, common_name=common_name)

    def _find_source(self, written: str | None) -> str:
        own = slug(self.program)
        if not written or "://" in written or "@" in written:  # an address may hold a password
            return own
        name = slug(f"{own} {written}")
        return own if name == f"{own}-{own}" else name

    def _find_model(self, written: str | None) -> str:
        return f"{self.program} ({tidy(written)[:100]})" if written else self.program

    def _time_s(self, row: ForeignRow, source: str, label: Label) -> float:
        if row.day is None:
            time_s = float(row.time or 0)
        else:
            subject = label.scientific_name
            time_s = self._times.unix_time(row.day, str(row.time), source, subject, row.instant)
        if not 0 < time_s < LAST_TIME_S:
            raise ValueError("it is no time")
        return time_s

    def arrivals(self, species_id: Callable[[str, str], int]) -> Iterator[Arrival]:
        """`species_id` takes a scientific and a common name."""
        coordinates = None
        for row in self._rows:
            try:
                label = self._label(row.scientific_name or "", row.common_name)
                if label is None:
                    self.not_species[tidy(row.scientific_name or "")] += 1
                    continue
                source = self._source(row.source)
                confidence = round(_number(row.confidence), 4)
                if not 0 <= confidence <= 1:
                    raise ValueError("it is no confidence")
                time_s = self._time_s(row, source, label)
            except (ValueError, TypeError, OverflowError):
                self.unreadable.append(row.number)
                continue
            if (row.latitude, row.longitude) != coordinates:
                coordinates = row.latitude, row.longitude
                self.place = _place(row) or self.place
            self.taken += 1
            yield Arrival(
                time_s,
                species_id(label.scientific_name, label.common_name),
                confidence,
                source,
                self._model(row.model),
                VERDICTS.get(row.review),
                row.clip or None,
            )

    def tell_of_doubts(self) -> None:
        if self.not_species:
            names = [name for name, _ in self.not_species.most_common()]
            total = self.not_species.total()
            log.info("left out %d rows of sounds that are no species: %s", total, first_few(names))
        if self.unreadable:
            log.warning(
                "left out %d rows that lack a date, a time, a name or a confidence from 0 to 1: "
                "row %s",
                len(self.unreadable),
                first_few([str(each) for each in self.unreadable]),
            )
        if skipped := self._times.skipped_by_clocks:
            log.warning(
                "%d times lie in the hour that %s skips in spring, and were put an hour later; "
                "if the old station's clock kept another zone, import again with that and --replace",
                skipped,
                self.zone.key,
            )
