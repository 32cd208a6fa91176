"""Detection histories with effort, in the wide layout that unmarked's `csvToUMF` reads."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import TextIO

from monitor.common.errors import SongpostError
from monitor.common.text import first_few
from monitor.formats import provenance as made
from monitor.formats.cells import write_csv
from monitor.formats.places import Places
from monitor.formats.provenance import Provenance
from monitor.store.query import DetectionQuery
from monitor.store.site_days import SiteDay, site_days
from monitor.store.site_map import Site, local_day

log = logging.getLogger(__name__)

MISSING = "NA"


def holds_histories(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.readline(1 << 20).strip()
    return header.startswith(b"site,y.1,") and header.endswith(made.COLUMNS[-1].encode())


def _listened_days(days: list[SiteDay]) -> list[SiteDay]:
    """A day of unknown effort could only ever give a 1, which would bias a model."""
    listened = [day for day in days if day.listened_s]
    if not listened:
        raise SongpostError("no site is known to have listened then, so there is no history")
    if unknown := len(days) - len(listened):
        log.warning("left out %d days that have detections but unknown effort", unknown)
    if doubtful := sorted({day.site.name for day in listened if day.is_time_doubtful}):
        log.warning(
            "some times are doubtful, and may be in the wrong occasion, at %s", first_few(doubtful)
        )
    return listened


def _first_day(query: DetectionQuery, days: list[SiteDay]) -> date:
    first = min(days, key=lambda each: each.day)
    since_s = query.sites[first.site.name].since_s if query.sites else query.since_s
    return local_day(since_s, first.site.zone) if math.isfinite(since_s) else first.day


class Histories:
    """Occasions are `occasion_days` long, from the first day asked for, or else the first of listening.

    One in which no site listened is left out, and so is a site that never did.
    """

    def __init__(self, provenance: Provenance, places: Places, occasion_days: int) -> None:
        self._provenance = provenance
        self._places = places
        self.species = provenance.records.species_found()
        self._listened_s: dict[Site, dict[date, float]] = {}  # by each occasion's first day
        self._detected: dict[tuple[str, date], set[int]] = defaultdict(set)  # by site and occasion
        days = _listened_days(site_days(provenance.records))
        first_day = _first_day(provenance.records.query, days)
        for each in days:
            occasion = each.day - timedelta((each.day - first_day).days % occasion_days)
            self._listened_s.setdefault(each.site, defaultdict(float))[occasion] += each.listened_s
            self._detected[each.site.name, occasion].update(each.counts()[0])
        self._occasions = sorted({occasion for _, occasion in self._detected})
        chosen = provenance.records.query.sites or provenance.records.sites.by_name
        if deaf := sorted(set(chosen) - {site.name for site in self._listened_s}):
            log.warning("left out sites that were not listening then: %s", first_few(deaf))

    def _header(self) -> list[str]:
        def numbered(name: str) -> list[str]:
            return [f"{name}.{number}" for number in range(1, len(self._occasions) + 1)]

        of_site = ["scientific_name", "common_name", "latitude", "longitude", *made.COLUMNS]
        return ["site", *numbered("y"), *numbered("listened_h"), *numbered("date"), *of_site]

    def _rows(self, key: int) -> Iterator[list[object]]:
        label = self._provenance.records.labels[key]
        for site, listened_s in self._listened_s.items():
            history = [
                int(key in self._detected[site.name, occasion])
                if occasion in listened_s
                else MISSING
                for occasion in self._occasions
            ]
            hours = [round(listened_s.get(occasion, 0) / 3600, 7) for occasion in self._occasions]
            yield [
                site.name,
                *history,
                *hours,
                *self._occasions,
                label.scientific_name,
                label.common_name,
                *(MISSING if each is None else each for each in self._places.coordinates(site)),
                *self._provenance.cells(label.scientific_name),
            ]

    def write(self, species: Iterable[int], out: TextIO) -> None:
        """Every species has the same sites in the same order."""
        write_csv(out, [self._header()])
        for key in species:
            write_csv(out, self._rows(key))

    def files(self, folder: Path) -> dict[int, Path]:
        """By species, such as `Turdus_merula.csv`.

        A species that is no longer found has one if it had before, or its old 1s would stay.
        """
        files = {}
        used = set()
        for key, label in self._provenance.records.labels.items():
            stem = re.sub(r"\W+", "_", label.scientific_name)[:60]
            if stem.casefold() in used:
                stem += f"-{key}"
            used.add(stem.casefold())
            file = folder / f"{stem}.csv"
            if key in self.species or holds_histories(file):
                files[key] = file
        return files
