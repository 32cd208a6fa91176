"""Storing what a station reports, each id once, and keeping the running totals true."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from monitor.messages import Health, Report, Sighting, unix_time
from monitor.store import counts, effort, facts, species, stations
from monitor.store.database import Db
from monitor.store.stations import StationRow


def _novelty(
    db: Db, station: StationRow, report: Report, time_s: float, species_id: int
) -> Literal["first_ever", "first_of_year"] | None:
    """Whether a species is new to the station. Ask before its detection is counted."""
    last_day = counts.last_day(db, station, species_id)
    if last_day is None:
        return "first_ever"
    day, _ = station.day_and_hour(time_s)
    is_later_year = last_day[:4] < day[:4]
    return "first_of_year" if is_later_year and not report.time_doubtful else None


def _add_detections(
    db: Db, station: StationRow, report: Report, seq: int, time_s: float, told: Collection[int] = ()
) -> list[Sighting]:
    """`told` are the species that an earlier version of the report had."""
    sightings = []
    for number, detection in enumerate(report.detections, len(told)):
        species_id = species.find_or_add(db, detection.scientific_name, detection.common_name)
        inserted = db.execute(
            "INSERT OR IGNORE INTO detections VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?4, NULL)",
            (station.id, time_s, seq, species_id, report.source, detection.confidence),
        )
        if not inserted.rowcount:  # the report names one species twice, as by an alias
            continue
        novelty = _novelty(db, station, report, time_s, species_id)
        if novelty and report.start and not report.replay and species_id not in told:
            sighting = Sighting(
                id=f"{report.id[:180]}-{number}",
                station=report.station,
                source=report.source,
                start=report.start,
                event_type=novelty,
                **dict(detection),
            )
            sightings.append(sighting)
        counts.add(db, station, time_s, species_id, 1)
    return sightings


def _is_revision(report: Report, earlier: Report) -> bool:
    """Whether a watched file has grown, and one of its last intervals has come out otherwise."""
    if report.file is None or report.replay or report.topic != earlier.topic or earlier.replay:
        return False
    if report.duration_s != earlier.duration_s:
        return report.duration_s > earlier.duration_s
    return report.detections != earlier.detections


def _revise(
    db: Db, station: StationRow, report: Report, seq: int, time_s: float
) -> list[Sighting] | None:
    """Replace a stored report, unless someone has reviewed it."""
    of_report = "FROM detections WHERE (station, time_s, report) = (?, ?, ?)"
    key = (station.id, time_s, seq)
    if db.execute(f"SELECT 1 {of_report} AND verdict NOT NULL", key).fetchone():
        return None
    told = [each for (each,) in db.execute(f"DELETE {of_report} RETURNING species", key)]
    for species_id in told:
        counts.add(db, station, time_s, species_id, -1)
    db.execute("UPDATE reports SET body = ? WHERE seq = ?", (report.model_dump_json(), seq))
    return _add_detections(db, station, report, seq, time_s, told)


def add_report(db: Db, report: Report, received_s: float) -> list[Sighting] | None:
    """The sightings of species that are new with it, or None if it changes nothing.

    One without detections is stored only in place of an earlier version that had some.
    """
    stored = db.execute(
        "SELECT seq, time_s, body FROM reports WHERE id = ?", (report.id,)
    ).fetchone()
    if not stored and not report.detections:
        return None
    station = stations.find_or_add(db, report.station, replay=report.replay)
    if stored:
        seq, time_s, body = stored
        is_revision = _is_revision(report, Report.model_validate_json(body))
        return _revise(db, station, report, seq, time_s) if is_revision else None
    start = report.start or report.assumed_start
    time_s = unix_time(start) if start else received_s
    (seq,) = db.execute(
        "INSERT INTO reports (id, station, time_s, body) VALUES (?, ?, ?, ?) RETURNING seq",
        (report.id, station.id, time_s, report.model_dump_json()),
    ).fetchone()
    return _add_detections(db, station, report, seq, time_s)


def add_health(db: Db, health: Health, zone: ZoneInfo) -> None:
    """Keep a station's latest health, with its zone and the day's sunrise and sunset."""
    set_zone(db, health.station, zone)
    stations.set_health(db, health.station, health.model_dump_json())
    if health.sunrise or health.sunset:
        day = datetime.fromisoformat(health.time).astimezone(zone).date()
        facts.set_sun_times(db, health.station, day, health.sunrise, health.sunset)


def set_zone(db: Db, name: str, zone: ZoneInfo) -> None:
    """Totals are by local day and hour, so a new zone has them counted again."""
    station = stations.find_or_add(db, name)
    if station.zone.key != zone.key:
        station = stations.with_zone(db, station, zone)
        counts.recount(db, station)
        effort.recount(db, station)
