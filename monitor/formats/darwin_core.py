"""A Darwin Core Archive of sampling events: one for each site and day, with presences and absences."""

import io
import logging
import zipfile
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from urllib.parse import quote

import jinja2

from monitor.common.errors import SongpostError
from monitor.common.files import atomic_write
from monitor.common.text import first_few
from monitor.formats.cells import plain, write_csv
from monitor.formats.places import Places
from monitor.formats.provenance import Provenance
from monitor.formats.stored import species_of_day
from monitor.formats.taxa import is_taxon
from monitor.models.labels import Label
from monitor.store.database import Row
from monitor.store.site_days import SiteDay, site_days

log = logging.getLogger(__name__)

TEMPLATES = Path(__file__).parent / "templates"
MARK = b"Written by Songpost"  # the zip's comment
PROTOCOL = "passive acoustic monitoring"
EVENT_TERMS = [
    "eventID",
    "eventDate",
    "samplingProtocol",
    "sampleSizeValue",
    "sampleSizeUnit",
    "samplingEffort",
    "locationID",
    "decimalLatitude",
    "decimalLongitude",
    "geodeticDatum",
    "coordinateUncertaintyInMeters",
    "dataGeneralizations",
    "eventRemarks",
]
OCCURRENCE_TERMS = [
    "eventID",
    "occurrenceID",
    "basisOfRecord",
    "eventDate",
    "scientificName",
    "kingdom",
    "vernacularName",
    "occurrenceStatus",
    "organismQuantity",
    "organismQuantityType",
    "identificationVerificationStatus",
    "identificationRemarks",
]


def is_own_archive(path: Path) -> bool:
    """Or an empty file, in which nothing would be lost."""
    if not zipfile.is_zipfile(path):
        return not path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return archive.comment == MARK


def _event_id(day: SiteDay) -> str:
    return f"songpost:{quote(day.site.name, safe='')}:{day.day}"


def _event(day: SiteDay, places: Places) -> Row:
    place = places.needed(day.site, "Darwin Core")
    event: Row = {
        "eventID": _event_id(day),
        "eventDate": day.day,
        "samplingProtocol": PROTOCOL,
        "locationID": day.site.name,
        "decimalLatitude": place.latitude,
        "decimalLongitude": place.longitude,
        "geodeticDatum": "EPSG:4326",
        "coordinateUncertaintyInMeters": places.uncertainty_m,
        "samplingEffort": "unknown",
    }
    if day.listened_s:
        event["sampleSizeValue"] = day.listened_s
        event["sampleSizeUnit"] = "second"
        event["samplingEffort"] = f"{day.listened_s} seconds of listening"
    if not places.are_exact:
        event["dataGeneralizations"] = f"Coordinates rounded to {places.precision} degree"
    if day.is_time_doubtful:
        event["eventRemarks"] = "The date is doubtful"
    return event


def _occurrences(day: SiteDay, sought: dict[int, Label], provenance: Provenance) -> Iterator[Row]:
    event_id = _event_id(day)
    for label, detections, confirmed in species_of_day(day, sought):
        name = label.scientific_name
        model, threshold, version = provenance.cells(name)
        status = "verified" if confirmed else "unverified"
        yield {
            "eventID": event_id,
            "occurrenceID": f"{event_id}:{name.replace(' ', '_')}",
            "basisOfRecord": "MachineObservation",
            "eventDate": day.day,
            "scientificName": name,
            "kingdom": "Animalia",
            "vernacularName": label.common_name,
            "occurrenceStatus": "present" if detections else "absent",
            "organismQuantity": detections,
            "organismQuantityType": "acoustic detections",
            "identificationVerificationStatus": status if detections else None,
            "identificationRemarks": f"Songpost {version}; model {model}; threshold {threshold}",
        }


def _write_table(
    archive: zipfile.ZipFile, name: str, terms: list[str], rows: Iterable[Row]
) -> None:
    member = archive.open(name, "w", force_zip64=True)
    with io.TextIOWrapper(member, encoding="utf-8", newline="") as file:
        write_csv(file, chain([terms], (list(map(row.get, terms)) for row in rows)))


def write_archive(provenance: Provenance, places: Places, path: Path) -> None:
    days = site_days(provenance.records)
    if not days:
        raise SongpostError("there are no records to export")
    events = [_event(day, places) for day in days]
    found = provenance.records.species_found()
    sought = {key: label for key, label in found.items() if is_taxon(label)}
    if sounds := [found[key].scientific_name for key in found if key not in sought]:
        log.warning("left out, as no species: %s", first_few(sounds))
    occurrences = (row for day in days for row in _occurrences(day, sought, provenance))
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: plain(str(value)),
    )
    values = {
        "event_terms": EVENT_TERMS,
        "occurrence_terms": OCCURRENCE_TERMS,
        "events": events,
        "sites": first_few(sorted({day.site.name for day in days})),
        "species": sought.values(),
        "provenance": provenance.sentence(),
        "today": datetime.now(UTC).date(),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        atomic_write(path) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        archive.comment = MARK
        _write_table(archive, "event.csv", EVENT_TERMS, events)
        _write_table(archive, "occurrence.csv", OCCURRENCE_TERMS, occurrences)
        for name in ("meta.xml", "eml.xml"):
            archive.writestr(name, templates.get_template(name).render(values))
