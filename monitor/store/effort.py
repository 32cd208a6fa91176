"""Listening effort: the summaries, and their running totals by day and hour."""

from monitor.messages import Summary, unix_time
from monitor.store import stations
from monitor.store.database import Db, Row, rows
from monitor.store.stations import QUARTER_HOUR, StationRow

# The one definition of the time listened, in SQL over a row of `summaries`.
LISTENED_S = "(analysed_s + gated_s - dead_s)"
_CONTENT = "duration_s, analysed_s, gated_s, lost_s, dead_s, time_doubtful"
_NEW_CONTENT = ", ".join(f":{column}" for column in _CONTENT.split(", "))
# A station listened for as long in an hour as the best of its sources did.
_STATION_HOURS = """
    SELECT day, hour, max(listened_s) AS listened_s FROM effort
    WHERE station = :station AND day BETWEEN :first AND :last GROUP BY day, hour"""


def _add_to_totals(
    db: Db, station: StationRow, time_s: float, source: str, listened_s: float
) -> None:
    db.execute(
        """INSERT INTO effort VALUES (?, ?, ?, ?, ?)
           ON CONFLICT DO UPDATE SET listened_s = listened_s + excluded.listened_s""",
        (station.id, *station.day_and_hour(time_s), source, listened_s),
    )


def add_summary(db: Db, summary: Summary) -> bool:
    """Store it, in place of any earlier version. False if there is nothing new to send."""
    station = stations.find_or_add(db, summary.station, replay=summary.replay)
    values = dict(summary) | {"station": station.id, "time_s": unix_time(summary.start)}
    earlier = db.execute(
        f"""SELECT seq, station = :station AND source = :source, {LISTENED_S},
                   ({_CONTENT}) = ({_NEW_CONTENT})
            FROM summaries WHERE id = :id""",
        values,
    ).fetchone()
    counted_s = 0.0
    if earlier:
        seq, is_own, counted_s, is_same = earlier
        if not is_own:
            return False
        was_open = db.execute("DELETE FROM open_summaries WHERE summary = ?", (seq,)).rowcount
        if is_same:
            return bool(was_open)
    time_s, listened_s = db.execute(
        f"""INSERT INTO summaries (id, station, source, time_s, {_CONTENT})
            VALUES (:id, :station, :source, :time_s, {_NEW_CONTENT})
            ON CONFLICT (id) DO UPDATE SET ({_CONTENT}) = ({_NEW_CONTENT})
            RETURNING time_s, {LISTENED_S}""",
        values,
    ).fetchone()
    _add_to_totals(db, station, time_s, summary.source, listened_s - counted_s)
    return True


def recount(db: Db, station: StationRow) -> None:
    """Rebuild a station's running totals from its summaries."""
    db.execute("DELETE FROM effort WHERE station = ?", (station.id,))
    quarter_hours = db.execute(
        f"""SELECT {QUARTER_HOUR}, source, sum({LISTENED_S}) FROM summaries
            WHERE station = ? GROUP BY 1, 2""",
        (station.id,),
    )
    for time_s, source, listened_s in quarter_hours:
        _add_to_totals(db, station, time_s, source, listened_s)


def last_accounted_s(db: Db, station: str, source: str) -> tuple[float, float]:
    """Where a live source's latest summary with a trusted time ends, and its latest of all; or 0."""

    def latest_end_s(condition: str) -> float:
        row = db.execute(
            f"""SELECT time_s + duration_s FROM summaries
                WHERE station = (SELECT id FROM stations WHERE name = ? AND NOT replay)
                AND source = ? AND recording IS NULL AND {condition} ORDER BY seq DESC LIMIT 1""",
            (station, source),
        ).fetchone()
        return float(row[0]) if row else 0.0

    return latest_end_s("NOT time_doubtful"), latest_end_s("true")


def by_elapsed_hour(db: Db, station: StationRow, begin_s: float, end_s: float) -> list[Row]:
    """`hour` (counted from `begin_s`), `source` and `listened_s`."""
    return rows(
        db,
        f"""SELECT CAST((time_s - :begin) / 3600 AS INTEGER) AS hour, source,
                   sum({LISTENED_S}) AS listened_s
            FROM summaries WHERE station = :station AND time_s >= :begin AND time_s < :end
            GROUP BY 1, 2""",
        station=station.id,
        begin=begin_s,
        end=end_s,
    )


def by_day(db: Db, station: StationRow, year: int) -> dict[str, float]:
    """Seconds listened on each day of a year."""
    return dict(
        db.execute(
            f"SELECT day, round(sum(listened_s), 1) FROM ({_STATION_HOURS}) GROUP BY day",
            {"station": station.id, "first": f"{year}-01-01", "last": f"{year}-12-31"},
        )
    )


def by_hour_of_day(db: Db, station: StationRow) -> dict[int, float]:
    """Seconds listened in each hour of the clock, over all days."""
    return dict(
        db.execute(
            f"SELECT hour, round(sum(listened_s), 1) FROM ({_STATION_HOURS}) GROUP BY hour",
            {"station": station.id, "first": "0000-01-01", "last": "9999-12-31"},
        )
    )
