"""Storing what a station reports, each id once, and keeping the running totals true."""

from datetime import datetime
from zoneinfo import ZoneInfo

from monitor.messages import Health, Report, unix_time
from monitor.store import counts, effort, facts, species, stations
from monitor.store.database import Db
from monitor.store.stations import StationRow


def _add_detections(db: Db, station: StationRow, report: Report, seq: int, time_s: float) -> None:
    for detection in report.detections:
        species_id = species.find_or_add(db, detection.scientific_name, detection.common_name)
        inserted = db.execute(
            "INSERT OR IGNORE INTO detections VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?4, NULL)",
            (station.id, time_s, seq, species_id, report.source, detection.confidence),
        )
        if inserted.rowcount:  # or the report names one species twice, as by an alias
            counts.add(db, station, time_s, species_id, 1)


def _is_revision(report: Report, earlier: Report) -> bool:
    """Whether a watched file has grown, and one of its last intervals has come out otherwise."""
    if report.file is None or report.replay or report.topic != earlier.topic or earlier.replay:
        return False
    if report.duration_s != earlier.duration_s:
        return report.duration_s > earlier.duration_s
    return report.detections != earlier.detections


def _revise(db: Db, station: StationRow, report: Report, seq: int, time_s: float) -> bool:
    """Replace a stored report, unless someone has reviewed it."""
    of_report = "FROM detections WHERE (station, time_s, report) = (?, ?, ?)"
    key = (station.id, time_s, seq)
    if db.execute(f"SELECT 1 {of_report} AND verdict NOT NULL", key).fetchone():
        return False
    for (species_id,) in db.execute(f"DELETE {of_report} RETURNING species", key).fetchall():
        counts.add(db, station, time_s, species_id, -1)
    db.execute("UPDATE reports SET body = ? WHERE seq = ?", (report.model_dump_json(), seq))
    _add_detections(db, station, report, seq, time_s)
    return True


def add_report(db: Db, report: Report, received_s: float) -> bool:
    """False if it changes nothing.

    One without detections is stored only in place of an earlier version that had some.
    """
    stored = db.execute(
        "SELECT seq, time_s, body FROM reports WHERE id = ?", (report.id,)
    ).fetchone()
    if not stored and not report.detections:
        return False
    station = stations.find_or_add(db, report.station, replay=report.replay)
    if stored:
        seq, time_s, body = stored
        is_revision = _is_revision(report, Report.model_validate_json(body))
        return is_revision and _revise(db, station, report, seq, time_s)
    start = report.start or report.assumed_start
    time_s = unix_time(start) if start else received_s
    (seq,) = db.execute(
        "INSERT INTO reports (id, station, time_s, body) VALUES (?, ?, ?, ?) RETURNING seq",
        (report.id, station.id, time_s, report.model_dump_json()),
    ).fetchone()
    _add_detections(db, station, report, seq, time_s)
    return True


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
