"""eBird's record format: a checklist for each site and day, of confirmed detections only."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import TextIO

from monitor.common.text import first_few
from monitor.formats.cells import write_csv
from monitor.formats.places import Places
from monitor.formats.provenance import Provenance
from monitor.formats.taxa import is_taxon
from monitor.models.labels import Label
from monitor.store import species
from monitor.store.site_days import SiteDay, site_days

log = logging.getLogger(__name__)


def _checklist(day: SiteDay, places: Places, comment: str) -> list[object]:
    """The last 14 columns. It is incidental and incomplete, since nobody was there to count."""
    start = datetime.fromtimestamp(day.first_s, day.site.zone)
    latitude, longitude = places.coordinates(day.site)
    cells: dict[str, object] = {
        "location": day.site.name,
        "latitude": latitude,
        "longitude": longitude,
        "date": f"{start:%m/%d/%Y}",
        "start time": f"{start:%H:%M}",
        "state": None,
        "country": None,
        "protocol": "Incidental",
        "observers": 1,
        "minutes": None,
        "complete": "N",
        "miles": None,
        "acres": None,
        "comments": comment,
    }
    return list(cells.values())


def _sighting(label: Label, count: int) -> list[object]:
    """The first 5 columns. X is "present": detections do not count birds."""
    genus, _, epithet = label.scientific_name.partition(" ")
    comment = f"Automatic recorder; detections confirmed by a reviewer: {count}"
    return [label.common_name, genus, epithet, "X", comment]


def _rows(provenance: Provenance, places: Places) -> Iterator[list[object]]:
    records = provenance.records
    confirmed = replace(records, query=replace(records.query, is_vouched_for=True))
    labels = species.labels(records.db, untranslated=True)
    comment = f"From an automatic recorder. {provenance.sentence(most_species=0)}"
    left_out = set()
    for day in site_days(confirmed):
        detections, _ = day.counts()
        for key, count in sorted(detections.items()):
            if is_taxon(labels[key]):
                yield _sighting(labels[key], count) + _checklist(day, places, comment)
            else:
                left_out.add(labels[key].scientific_name)
    if left_out:
        log.warning("left out, as no species: %s", first_few(sorted(left_out)))


def write_checklists(provenance: Provenance, places: Places, out: TextIO) -> None:
    """The format has no header."""
    rows = list(_rows(provenance, places))
    if not rows:
        log.warning(
            "eBird gets only confirmed detections, and there are none; confirm some in Review"
        )
    write_csv(out, rows)
