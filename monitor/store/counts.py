"""Running totals of detections by day and by hour, so that a season's page reads few rows.

They are a cache of `query.DetectionQuery`, with a survey's thresholds. Each verdict keeps them true.
"""

from collections import Counter
from datetime import date
from functools import cache

from monitor.store import analyses
from monitor.store.database import Db, Row, rows
from monitor.store.query import DetectionQuery, Thresholds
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


def _count_into(db: Db, query: DetectionQuery) -> None:
    """Fill the empty totals of the query's one station."""
    station = query.stations[0]
    local_time = cache(station.day_and_hour)
    days: Counter[tuple[int, str]] = Counter()
    hours: Counter[tuple[int, int]] = Counter()
    quarter_hours = db.execute(
        f"SELECT {QUARTER_HOUR}, counted, count(*) FROM {query.counted()} GROUP BY 1, 2",
        query.values,
    )
    for time_s, species, count in quarter_hours:
        day, hour = local_time(time_s)
        days[species, day] += count
        hours[species, hour] += count
    for table, totals in (("days", days), ("hours", hours)):
        db.executemany(
            f"INSERT INTO {table} VALUES (?, ?, ?, ?)",
            [(station.id, *key, count) for key, count in totals.items()],
        )


def totalled(db: Db, station: StationRow) -> DetectionQuery:
    """The query whose detections a station's running totals count."""
    analysis = analyses.of_station(db, station.name)
    thresholds = analyses.thresholds(db, analysis) if analysis else Thresholds()
    return DetectionQuery([station], thresholds=thresholds)


def recount(db: Db, station: StationRow) -> None:
    """Rebuild a station's running totals from its detections."""
    for table in ("days", "hours"):
        db.execute(f"DELETE FROM {table} WHERE station = ?", (station.id,))
    _count_into(db, totalled(db, station))


def narrow(db: Db, query: DetectionQuery) -> None:
    """From now on, this connection's totals and effort are those of a query for one station.

    A survey's are always counted afresh, since its thresholds can change at any time.
    Temporary tables hide those of their names, so this is only for a connection that reads.
    """
    if query.source is None and not query.min_confidence and query.thresholds == Thresholds():
        return
    for table in ("days", "hours"):
        db.execute(f"CREATE TEMP TABLE {table} AS SELECT * FROM main.{table} WHERE false")
    _count_into(db, query)
    if query.source is not None:
        db.execute(
            "CREATE TEMP TABLE effort AS SELECT * FROM main.effort WHERE station = ? AND source = ?",
            (query.stations[0].id, query.source),
        )


def _of_species(species: int | None) -> str:
    """In SQL. None means all."""
    return "true" if species is None else f"species = {species:d}"


def last_day_with_data(db: Db, station: StationRow, species: int | None, until: date) -> str | None:
    """On which the species was heard, or with None, on which anything was or a source listened."""
    day: str | None = db.execute(
        f"""SELECT max(day) FROM (
                SELECT max(day) AS day FROM days
                WHERE station = :station AND day <= :until AND {_of_species(species)}
                UNION ALL SELECT max(day) FROM effort
                WHERE station = :station AND day <= :until AND listened_s > 0 AND :is_any
            )""",
        {"station": station.id, "until": until.isoformat(), "is_any": species is None},
    ).fetchone()[0]
    return day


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
    return rows(
        db,
        f"""SELECT day, sum(count) AS detections, count(*) AS species FROM days
            WHERE {_IN_YEAR} AND {_of_species(species)} GROUP BY day""",
        station=station.id,
        year=year,
    )


def by_hour_of_day(db: Db, station: StationRow, species: int) -> dict[int, int]:
    return dict(
        db.execute(
            "SELECT hour, count FROM hours WHERE station = ? AND species = ?", (station.id, species)
        )
    )


def species_of_year(db: Db, station: StationRow, year: int, species: int | None) -> list[Row]:
    """In order of arrival. `is_new` marks those that no earlier year had."""
    return rows(
        db,
        f"""SELECT scientific_name, common_name, y.detections, y.days, y.first, y.last,
                   :year || '-01-01' <= (
                       SELECT min(day) FROM main.days
                       WHERE station = :station AND species = y.species
                   ) AS is_new
            FROM (
                SELECT species, sum(count) AS detections, count(*) AS days,
                       min(day) AS first, max(day) AS last
                FROM days WHERE {_IN_YEAR} AND {_of_species(species)} GROUP BY species
            ) y
            JOIN species ON id = y.species ORDER BY y.first, y.detections DESC""",
        station=station.id,
        year=year,
    )


def species_ever(db: Db, *stations: StationRow) -> list[Row]:
    ids = ", ".join(str(station.id) for station in stations)
    return rows(
        db,
        f"""SELECT scientific_name, common_name, sum(count) AS detections
            FROM hours JOIN species ON id = species
            WHERE station IN ({ids}) GROUP BY species ORDER BY common_name""",
    )


def sources(db: Db, station: StationRow) -> list[str]:
    """The names of those that have listened, or sent one of the latest detections."""
    found = db.execute(
        """SELECT source FROM effort WHERE station = ?1 UNION SELECT source FROM (
               SELECT source FROM detections WHERE station = ?1 ORDER BY time_s DESC LIMIT 1000
           )""",
        (station.id,),
    )
    return [name for (name,) in found]


def by_species(db: Db, query: DetectionQuery) -> dict[int, int]:
    """A query's number of detections, by the id of their species."""
    counted = query.counted("detections_by_species")
    return dict(db.execute(f"SELECT counted, count(*) FROM {counted} GROUP BY 1", query.values))


def listening(db: Db, station: StationRow, since: date | None, until: date | None) -> Row:
    """`listened_s` of a station with one source, and the `first` and `last` day of it."""
    return rows(
        db,
        """SELECT round(total(listened_s), 1) AS listened_s, min(day) AS first, max(day) AS last
           FROM effort WHERE station = :station AND day BETWEEN :since AND :until AND listened_s > 0""",
        station=station.id,
        since=str(since or date.min),
        until=str(until or date.max),
    )[0]
