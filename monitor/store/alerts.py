"""What alerts need to know of a station's records."""

import json
from datetime import tzinfo

from monitor.common.zones import find_zone
from monitor.models.labels import Label, canonical
from monitor.store.database import Db
from monitor.store.effort import LISTENED_S
from monitor.store.imported import UnknownEffort
from monitor.store.query import DetectionQuery
from monitor.store.sightings import Assessment, is_counted
from monitor.store.stations import StationRow


def site_of(db: Db, station: StationRow, source: str) -> tuple[str, tzinfo]:
    """The name and zone of a source's site, or else of its station."""
    row = db.execute(
        """SELECT sites.name, zone FROM sources JOIN sites ON sites.id = site
           WHERE station = ? AND sources.name = ?""",
        (station.id, source),
    ).fetchone()
    return (row[0], find_zone(row[1])) if row else (station.name, station.zone)


def began_s(db: Db, station: StationRow) -> float:
    """The start of the records of a station that has some."""
    (time_s,) = db.execute(
        """SELECT min(time_s) FROM (
               SELECT min(time_s) AS time_s FROM summaries WHERE station = ?1
               UNION ALL SELECT min(time_s) FROM detections WHERE station = ?1
           )""",
        (station.id,),
    ).fetchone()
    return float(time_s)


def gap_after_import_s(db: Db, station: StationRow, since_s: float, until_s: float) -> float:
    """Between those times: from the end of imported history until the station itself listened."""
    end_s = UnknownEffort(db, station).end_s
    if not since_s <= end_s < until_s:
        return 0
    (resumed_s,) = db.execute(
        "SELECT min(time_s) FROM summaries WHERE station = ? AND time_s BETWEEN ? AND ?",
        (station.id, end_s, until_s),
    ).fetchone()
    return float(resumed_s or until_s) - end_s


def take_watch_day(db: Db, assessment: Assessment, scientific_name: str) -> bool:
    """True for the first report of a species on a local day, not counting one that was rejected."""
    name = f"watched/{assessment.station.id}/{canonical(scientific_name)}"
    day, _ = assessment.station.day_and_hour(assessment.time_s)
    if row := db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone():
        told_day, told_report_id = json.loads(row[0])
        if told_day == day and is_counted(db, told_report_id, scientific_name):
            return False
    db.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps([day, assessment.report.id])))
    return True


def species_heard(
    db: Db, station: StationRow, since_s: float, until_s: float
) -> list[tuple[Label, int]]:
    """With their numbers of detections, the commonest first."""
    query = DetectionQuery([station], since_s, until_s)
    found = db.execute(
        f"""SELECT scientific_name, common_name, count(*) FROM {query.counted()}
            JOIN species ON species.id = counted GROUP BY counted ORDER BY 3 DESC, 2""",
        query.values,
    )
    return [
        (Label(scientific_name=scientific_name, common_name=common_name), count)
        for scientific_name, common_name, count in found
    ]


def listened_s(db: Db, station: StationRow, since_s: float, until_s: float) -> float:
    """Of all its sources together."""
    (total_s,) = db.execute(
        f"SELECT total({LISTENED_S}) FROM summaries WHERE station = ? AND time_s >= ? AND time_s < ?",
        (station.id, since_s, until_s),
    ).fetchone()
    return float(total_s)
