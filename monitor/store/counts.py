"""Running totals of detections by day and by hour, so that a season's page reads few rows.

They are a cache of `query.DetectionQuery` without thresholds, which each verdict keeps true.
"""

from datetime import date

from monitor.store.database import Db, Row, rows
from monitor.store.query import DetectionQuery
from monitor.store.stations import QUARTER_HOUR, StationRow

_IN_YEAR = "station = :station AND day BETWEEN :year || '-01-01' AND :year || '-12-31'"


def add(db: Db, station: StationRow, time_s: float, species: int, change: int) -> None:
    """Change a species' totals. One that falls to nothing loses its row."""
    day, hour = station.day_and_hour(time_s)
    for table, key in (("days", day), ("hours", hour)):
        db.execute(
            f"""INSERT INTO {table} VALUES (?, ?, ?, ?)
                ON CONFLICT DO UPDATE SET count = count + excluded.count""",
            (station.id, species, key, change),
        )
        if change < 0:
            db.execute(
                f"DELETE FROM {table} WHERE station = ? AND species = ? AND count = 0",
                (station.id, species),
            )


def recount(db: Db, station: StationRow) -> None:
    """Rebuild a station's running totals from its detections."""
    for table in ("days", "hours"):
        db.execute(f"DELETE FROM {table} WHERE station = ?", (station.id,))
    query = DetectionQuery([station])
    quarter_hours = db.execute(
        f"SELECT {QUARTER_HOUR}, counted, count(*) FROM {query.counted()} GROUP BY 1, 2",
        query.values,
    )
    for time_s, species, count in quarter_hours:
        add(db, station, time_s, species, count)


def _extreme_day(db: Db, station: StationRow, species: int, function: str) -> str | None:
    day: str | None = db.execute(
        f"SELECT {function}(day) FROM days WHERE station = ? AND species = ?", (station.id, species)
    ).fetchone()[0]
    return day


def first_day(db: Db, station: StationRow, species: int) -> str | None:
    return _extreme_day(db, station, species, "min")


def last_day(db: Db, station: StationRow, species: int) -> str | None:
    return _extreme_day(db, station, species, "max")


def was_heard_before(db: Db, station: StationRow, species: int, day: date) -> bool:
    first = first_day(db, station, species)
    return first is not None and first < day.isoformat()


def by_day(db: Db, station: StationRow, year: int, species: int | None) -> list[Row]:
    """`day`, and its numbers of `detections` and `species`. A `species` of None means all."""
    of_species = "true" if species is None else "species = :species"
    return rows(
        db,
        f"""SELECT day, sum(count) AS detections, count(*) AS species FROM days
            WHERE {_IN_YEAR} AND {of_species} GROUP BY day""",
        station=station.id,
        year=year,
        species=species,
    )


def by_hour_of_day(db: Db, station: StationRow, species: int) -> dict[int, int]:
    return dict(
        db.execute(
            "SELECT hour, count FROM hours WHERE station = ? AND species = ?", (station.id, species)
        )
    )


def species_of_year(db: Db, station: StationRow, year: int) -> list[Row]:
    """In order of arrival. `is_new` marks those that no earlier year had."""
    return rows(
        db,
        f"""SELECT scientific_name, common_name, y.detections, y.days, y.first, y.last,
                   y.first = (
                       SELECT min(day) FROM days WHERE station = :station AND species = y.species
                   ) AS is_new
            FROM (
                SELECT species, sum(count) AS detections, count(*) AS days,
                       min(day) AS first, max(day) AS last
                FROM days WHERE {_IN_YEAR} GROUP BY species
            ) y
            JOIN species ON id = y.species ORDER BY y.first, y.detections DESC""",
        station=station.id,
        year=year,
    )


def species_ever(db: Db, station: StationRow) -> list[Row]:
    return rows(
        db,
        """SELECT scientific_name, common_name, sum(count) AS detections
           FROM hours JOIN species ON id = species
           WHERE station = :station GROUP BY species ORDER BY common_name""",
        station=station.id,
    )
