"""A store's reports and summaries, each with its site and with what made it."""

from collections.abc import Iterator
from typing import Any, Literal, TextIO

from monitor.audio.files import printable
from monitor.formats import provenance as made
from monitor.formats.provenance import Provenance
from monitor.formats.summaries import COLUMNS, By, Totals, write_summary
from monitor.formats.tables import StoredReport
from monitor.models.labels import Label, canonical
from monitor.store import reports
from monitor.store.query import Period
from monitor.store.records import HOUR_S, Records
from monitor.store.site_days import SiteDay, site_days

Summary = Literal["species", "hour", "day"]
DAY_COLUMNS = (
    "site",
    "date",
    "scientific_name",
    "common_name",
    "detections",
    "listened_s",
    "confirmed",
    "time_doubtful",
)


def stored_reports(provenance: Provenance, *, as_published: bool = False) -> Iterator[StoredReport]:
    records = provenance.records
    for body in records.bodies(as_published=as_published):
        report = StoredReport.model_validate_json(body)
        report.site = records.sites.of(report.station, report.source).name
        if provenance.analysis:  # whose name for a model tells two namesakes apart
            report.model = provenance.analysis.model
        report.songpost_version = provenance.version
        for detection in report.detections:
            detection.threshold = provenance.threshold(canonical(detection.scientific_name))
        yield report


def with_whole_path(report: StoredReport, records: Records) -> StoredReport:
    """Its `file` becomes the place where its recording was last found."""
    if path := reports.recording_path(records.db, report.id):
        report.file = printable(path)
    return report


def _totals_by_site(records: Records, by: By) -> dict[str, Totals]:
    totals: dict[str, Totals] = {}
    if by == "hour":
        for site, time_s, listened_s in records.effort():
            own = totals.setdefault(site.name, Totals(site.zone))
            hour_s = own.hour_of(time_s) or 0.0
            if (
                records.known_effort(site.name, Period(hour_s, hour_s + HOUR_S), listened_s)
                is not None
            ):
                own.add_effort(time_s, listened_s)
    for each in records.counts(by_quarter_hour=by == "hour"):
        own = totals.setdefault(each.site.name, Totals(each.site.zone))
        label = records.labels[each.species]
        name = label.scientific_name
        times_s = [each.first_s, each.last_s]
        own.add_detections(name, label.common_name, each.detections, each.best_confidence, times_s)
        own.add_confirmed(name, each.confirmed, each.first_s)
    return totals


def _total_rows(provenance: Provenance, by: By) -> Iterator[tuple[Any, ...]]:
    name_at = COLUMNS[by].index("scientific_name")
    for site, totals in sorted(_totals_by_site(provenance.records, by).items()):
        for row in totals.rows(by):
            yield *row, site, *provenance.cells(row[name_at])


def species_of_day(day: SiteDay, sought: dict[int, Label]) -> Iterator[tuple[Label, int, int]]:
    """Each species with its detections and confirmed ones. Only known effort can give a zero."""
    detections, confirmed = day.counts()
    for key, label in sought.items():
        if day.listened_s or key in detections:
            yield label, detections[key], confirmed[key]


def _day_rows(provenance: Provenance) -> Iterator[tuple[Any, ...]]:
    days = site_days(provenance.records)
    sought = provenance.records.species_found()
    for day in days:
        where = day.site.name, day.day.isoformat()
        listened_s = day.listened_s or None
        is_doubtful = int(day.is_time_doubtful)
        for label, detections, confirmed in species_of_day(day, sought):
            name = label.scientific_name
            counts = detections, listened_s, confirmed, is_doubtful
            yield *where, name, label.common_name, *counts, *provenance.cells(name)
        if not sought:  # a survey without birds must still show its listening
            yield *where, None, None, 0, listened_s, 0, is_doubtful, *provenance.cells(None)


def write_stored_summary(provenance: Provenance, by: Summary, form: str, out: TextIO) -> None:
    """A table for reading leaves out what made it, which would be the same in every row."""
    if by == "day":
        columns: tuple[str, ...] = DAY_COLUMNS
        rows = _day_rows(provenance)
    else:
        columns = (*COLUMNS[by], "confirmed", "site")
        rows = _total_rows(provenance, by)
    if form == "table":
        write_summary(columns, (row[: len(columns)] for row in rows), form, out)
    else:
        write_summary(columns + made.COLUMNS, rows, form, out)
