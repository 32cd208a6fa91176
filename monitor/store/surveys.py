"""Storing a survey. All that one model found at one site is under a station of its own."""

from collections.abc import Iterable, Sequence
from zoneinfo import ZoneInfo

from monitor.messages import Report
from monitor.store import counts, effort, sites, species, stations
from monitor.store.analyses import Analysis
from monitor.store.catalogue import ID_OF_KEY
from monitor.store.database import Db, Row, rows
from monitor.store.query import DetectionQuery, Thresholds
from monitor.store.stations import StationRow

_OF_RECORDING = f"recording = {ID_OF_KEY} AND model = :model"
_STALE = "stale totals/"  # begins the name of a fact, which ends with a station's id


def plan(db: Db) -> str | None:
    """What earlier runs knew of the survey's sites, as JSON."""
    row = db.execute("SELECT value FROM facts WHERE name = 'survey'").fetchone()
    return row[0] if row else None


def save_plan(db: Db, text: str) -> None:
    if text != plan(db):
        db.execute("REPLACE INTO facts VALUES ('survey', ?)", (text,))


def mark_stale(db: Db, station_id: int) -> None:
    """Its running totals wait for `recount_stale`."""
    db.execute("INSERT OR IGNORE INTO facts VALUES (? || ?, ?2)", (_STALE, station_id))


def recount_stale(db: Db) -> None:
    stale = db.execute("DELETE FROM facts WHERE name LIKE ? || '%' RETURNING value", (_STALE,))
    ids = {int(value) for (value,) in stale}
    for station in stations.every(db):
        if station.id in ids:
            counts.recount(db, station)
            effort.recount(db, station)


def add_station(db: Db, name: str, source: str, site: str, zone: ZoneInfo) -> StationRow:
    station = stations.find_or_add(db, name)
    sites.add_source(db, station, source, site, zone)
    for other in sites.stations_at(db, site):
        if other.zone.key != zone.key:
            stations.with_zone(db, other, zone)
            mark_stale(db, other.id)
    return station._replace(zone=zone)


def remove_empty_stations(db: Db, names: Iterable[str]) -> list[str]:
    """Forget those of the stations that have no effort, and sites with none. Gives the others."""
    kept = []
    for station in filter(None, (stations.find(db, name) for name in names)):
        if db.execute("SELECT 1 FROM summaries WHERE station = ?", (station.id,)).fetchone():
            kept.append(station.name)
            continue
        for table in ("sources", "days", "hours", "effort"):
            db.execute(f"DELETE FROM {table} WHERE station = ?", (station.id,))
        db.execute("DELETE FROM files WHERE source = ?", (station.name,))
        db.execute("DELETE FROM stations WHERE id = ?", (station.id,))
        db.execute(
            """DELETE FROM sites WHERE id NOT IN (SELECT site FROM sources)
               AND id NOT IN (SELECT site FROM recordings)"""
        )
    return kept


def remove_results(db: Db, recording: str, model: str) -> list[Report]:
    """Forget what a model made of a recording, but for the detections that have been reviewed.

    Gives their reports, each with only those detections.
    """
    values = {"recording": recording, "model": model}
    summaries = db.execute(
        f"DELETE FROM summaries WHERE {_OF_RECORDING} RETURNING seq, station", values
    ).fetchall()
    db.executemany("DELETE FROM spans WHERE summary = ?", [row[:1] for row in summaries])
    for station_id in {row[1] for row in summaries}:
        mark_stale(db, station_id)
    of_report = "(station, time_s, report) = (?, ?, ?)"
    reviewed = []
    stored = db.execute(
        f"SELECT station, time_s, seq, body FROM reports WHERE {_OF_RECORDING}", values
    )
    for *key, body in stored.fetchall():
        db.execute(f"DELETE FROM detections WHERE {of_report} AND verdict IS NULL", key)
        left = {
            row[0] for row in db.execute(f"SELECT species FROM detections WHERE {of_report}", key)
        }
        if not left:
            db.execute("DELETE FROM reports WHERE seq = ?", key[2:])
            continue
        report = Report.model_validate_json(body)
        report.detections = [
            each for each in report.detections if species.find(db, each.scientific_name) in left
        ]
        reviewed.append(report)
    return reviewed


def find_report(db: Db, report_id: str) -> Report | None:
    row = db.execute("SELECT body FROM reports WHERE id = ?", (report_id,)).fetchone()
    return Report.model_validate_json(row[0]) if row else None


def move_report(db: Db, report_id: str, station: StationRow, source: str, time_s: float) -> None:
    """File a stored report's detections at another site or time."""
    db.execute(
        """UPDATE detections SET station = ?, source = ?, time_s = ?
           WHERE (station, time_s, report) = (SELECT station, time_s, seq FROM reports WHERE id = ?)""",
        (station.id, source, time_s, report_id),
    )


def add_reports(
    db: Db, station: StationRow, recording: str, model: str, reports: Sequence[tuple[float, Report]]
) -> None:
    """Each comes with its time. A detection that is stored already stays as it is."""
    (recording_id,) = db.execute(f"SELECT {ID_OF_KEY}", {"recording": recording}).fetchone()
    species_ids: dict[str, int] = {}
    detections = []
    for time_s, report in reports:
        (seq,) = db.execute(
            """INSERT INTO reports (id, station, time_s, body, recording, model)
               VALUES (?1, ?2, ?3, ?4, ?5, ?6)
               ON CONFLICT (id) DO UPDATE SET station = ?2, time_s = ?3, body = ?4 RETURNING seq""",
            (report.id, station.id, time_s, report.model_dump_json(), recording_id, model),
        ).fetchone()
        for each in report.detections:
            name = each.scientific_name
            if name not in species_ids:
                species_ids[name] = species.find_or_add(db, name, each.common_name)
            key = (station.id, time_s, seq, species_ids[name])
            detections.append((*key, report.source, each.confidence))
    db.executemany(
        """INSERT OR IGNORE INTO detections (station, time_s, report, species, source, confidence, counted)
           VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?4)""",
        detections,
    )
    mark_stale(db, station.id)


def overview(db: Db, analysis: Analysis, thresholds: Thresholds) -> list[Row]:
    """For each site: its first and last day, its hours, and its species and detections."""
    table = []
    for station in stations.every(db):
        if station.name in analysis.stations:
            query = DetectionQuery([station], thresholds=thresholds)
            table += rows(
                db,
                f"""SELECT * FROM (
                        SELECT name AS site FROM sites
                        WHERE id IN (SELECT site FROM sources WHERE station = :id)
                    ), (
                        SELECT min(day) AS first_day, max(day) AS last_day,
                               round(sum(listened_s) / 3600, 2) AS listened_h
                        FROM effort WHERE station = :id
                    ), (
                        SELECT count(DISTINCT counted) AS species, count(*) AS detections
                        FROM {query.counted()}
                    )""",
                id=station.id,
                **query.values,
            )
    return table
