"""Writing a station's history, and keeping its running totals true."""

from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from monitor.messages import Report, Sighting, Summary, unix_time
from monitor.models.labels import canonical
from monitor.store.database import Db

QUARTER_S = 900  # every zone's offset is a multiple of this


class StationRow(NamedTuple):
    id: int
    zone: ZoneInfo

    def local(self, time_s: float) -> tuple[str, int]:
        moment = datetime.fromtimestamp(time_s, self.zone)
        return moment.date().isoformat(), moment.hour


def station_row(db: Db, name: str, replay: bool = False) -> StationRow:
    query = "SELECT id, zone FROM stations WHERE name = ? AND replay = ?"
    row = db.execute(query, (name, replay)).fetchone()
    row = (
        row
        or db.execute(
            "INSERT INTO stations (name, replay) VALUES (?, ?) RETURNING id, zone", (name, replay)
        ).fetchone()
    )
    return StationRow(row[0], ZoneInfo(row[1]))


def species_id(db: Db, scientific_name: str, common_name: str) -> int:
    name = canonical(scientific_name)
    row = db.execute("SELECT id FROM species WHERE scientific_name = ?", (name,)).fetchone()
    return int(
        (
            row
            or db.execute(
                "INSERT INTO species VALUES (NULL, ?, ?) RETURNING id", (name, common_name)
            ).fetchone()
        )[0]
    )


def tally(db: Db, station: StationRow, time_s: float, species: int, change: int) -> None:
    for table, key in zip(("days", "hours"), station.local(time_s), strict=True):
        db.execute(
            f"INSERT INTO {table} VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count",
            (station.id, species, key, change),
        )
        if change < 0:
            db.execute(
                f"DELETE FROM {table} WHERE station = ? AND species = ? AND count = 0",
                (station.id, species),
            )


def _add_effort(db: Db, station: StationRow, time_s: float, source: str, listened_s: float) -> None:
    db.execute(
        "INSERT INTO effort VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET listened_s = listened_s + excluded.listened_s",
        (station.id, *station.local(time_s), source, listened_s),
    )


def add_report(db: Db, report: Report, received_s: float) -> list[Sighting] | None:
    """The species that are new with it, or None if the id is already stored."""
    station = station_row(db, report.station, report.replay)
    time_s = unix_time(report.start) if report.start else received_s
    row = db.execute(
        "INSERT INTO reports VALUES (NULL, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING seq",
        (report.id, station.id, time_s, report.model_dump_json()),
    ).fetchone()
    if row is None:
        return None
    sightings, year = [], station.local(time_s)[0][:4]
    for number, detection in enumerate(report.detections):
        species = species_id(db, detection.scientific_name, detection.common_name)
        values = (station.id, time_s, row[0], species, report.source, detection.confidence, species)
        if not db.execute(
            "INSERT OR IGNORE INTO detections VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", values
        ).rowcount:
            continue
        last_day = db.execute(
            "SELECT max(day) FROM days WHERE station = ? AND species = ?", (station.id, species)
        ).fetchone()[0]
        if (
            report.start
            and not report.replay
            and (not last_day or (last_day < year and not report.time_doubtful))
        ):
            sightings.append(
                Sighting(
                    id=f"{report.id[:180]}-{number}",
                    station=report.station,
                    source=report.source,
                    start=report.start,
                    event_type="first_of_year" if last_day else "first_ever",
                    **dict(detection),
                )
            )
        tally(db, station, time_s, species, 1)
    return sightings


def add_summary(db: Db, summary: Summary) -> bool:
    """False if the id is already stored."""
    station, time_s = station_row(db, summary.station), unix_time(summary.start)
    seconds = (
        summary.duration_s,
        summary.analysed_s,
        summary.gated_s,
        summary.lost_s,
        summary.dead_s,
    )
    values = (summary.id, station.id, summary.source, time_s, *seconds, summary.time_doubtful)
    if not db.execute(
        "INSERT OR IGNORE INTO summaries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values
    ).rowcount:
        return False
    _add_effort(
        db, station, time_s, summary.source, summary.analysed_s + summary.gated_s - summary.dead_s
    )
    return True


def last_accounted_s(db: Db, station: str, source: str) -> float | None:
    """Where a source's latest summary ends, if its clock was trusted."""
    row = db.execute(
        "SELECT time_s + duration_s, time_doubtful FROM summaries WHERE source = ? AND station = "
        "(SELECT id FROM stations WHERE name = ? AND NOT replay) ORDER BY seq DESC LIMIT 1",
        (source, station),
    ).fetchone()
    return row[0] if row and not row[1] else None


def recount(db: Db, station: StationRow) -> None:
    """Rebuild a station's running totals from its rows."""
    for table in ("days", "hours", "effort"):
        db.execute(f"DELETE FROM {table} WHERE station = ?", (station.id,))
    quarter = f"CAST(time_s / {QUARTER_S} AS INTEGER) * {QUARTER_S}"
    counts = f"SELECT {quarter}, counted, count(*) FROM detections WHERE station = ? AND counted GROUP BY 1, 2"
    for time_s, species, count in db.execute(counts, (station.id,)):
        tally(db, station, time_s, species, count)
    efforts = f"SELECT {quarter}, source, sum(analysed_s + gated_s - dead_s) FROM summaries WHERE station = ? GROUP BY 1, 2"
    for time_s, source, listened_s in db.execute(efforts, (station.id,)):
        _add_effort(db, station, time_s, source, listened_s)


def set_zone(db: Db, name: str, zone: ZoneInfo) -> None:
    station = station_row(db, name)
    if station.zone.key != zone.key:
        db.execute("UPDATE stations SET zone = ? WHERE id = ?", (zone.key, station.id))
        recount(db, StationRow(station.id, zone))
