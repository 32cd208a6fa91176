"""Whether a species is new to a station. It is worked out from the stored detections alone.

One detection is too little for news. It is *established* by a very high confidence, by a second
interval close to it, by a reviewer, or by being imported history. A species is known at a station
from its established detections, so a lone or a rejected one does not use up its first.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from monitor.messages import Detection, Report, Sighting, unix_time
from monitor.models.labels import canonical
from monitor.store import imported, species, stations
from monitor.store.database import Db
from monitor.store.query import IS_VOUCHED_FOR, DetectionQuery
from monitor.store.stations import StationRow

SURE_CONFIDENCE = 0.9
SECOND_WITHIN_S = 3600
SAME_SOUND_S = 5  # two sources that name a species this close together may have heard one sound


class Heard(NamedTuple):
    """A detection beside its species' history at the station."""

    detection: Detection
    is_established: bool
    previous_s: float | None  # the latest established detection, if there is one
    is_repeat: bool = False  # an earlier version of the report had the species

    @property
    def is_first_ever(self) -> bool:
        return self.is_established and self.previous_s is None


@dataclass(frozen=True)
class Assessment:
    """What a report adds to its station's history."""

    report: Report
    station: StationRow
    time_s: float
    heard: Sequence[Heard]
    earlier_species: int  # in an earlier version of the report

    def _event_type(self, heard: Heard) -> Literal["first_ever", "first_of_year"] | None:
        if not heard.is_established:
            return None
        if heard.previous_s is None:
            return "first_ever"
        day, _ = self.station.day_and_hour(self.time_s)
        previous_day, _ = self.station.day_and_hour(heard.previous_s)
        is_later_year = previous_day[:4] < day[:4]
        return "first_of_year" if is_later_year and not self.report.time_doubtful else None

    def sightings(self) -> list[Sighting]:
        report = self.report
        return [
            Sighting(
                id=f"{report.id[:180]}-{number}",
                station=report.station,
                source=report.source,
                start=report.start,
                event_type=event_type,
                **dict(heard.detection),
            )
            for number, heard in enumerate(self.heard, self.earlier_species)
            if report.start and (event_type := self._event_type(heard))
        ]


# Is called within the transaction that stores a new report.
FollowUp = Callable[[Db, Assessment], None]


def _has_second(counted: str, time_s: str, source: str) -> str:
    """In SQL: whether a table of detections has another interval close to this one."""
    return f"""EXISTS (
        SELECT 1 FROM {counted} other
        WHERE other.time_s BETWEEN {time_s} - {SECOND_WITHIN_S} AND {time_s} + {SECOND_WITHIN_S}
        AND other.time_s != {time_s}
        AND (other.source = {source} OR abs(other.time_s - {time_s}) >= {SAME_SOUND_S})
    )"""


def _history(
    db: Db, station: StationRow, species_id: int, time_s: float, source: str
) -> tuple[bool, float | None]:
    """Whether a detection would have a second one, and when the latest established one was."""
    query = DetectionQuery([station], species=species_id)
    counted = query.counted("detections_by_species")
    has_second, previous_s = db.execute(
        f"""SELECT {_has_second(counted, ":time", ":own_source")}, (
                SELECT time_s FROM {counted} d
                WHERE confidence >= {SURE_CONFIDENCE} OR {IS_VOUCHED_FOR}
                OR source IN (SELECT value FROM json_each(:imported))
                OR {_has_second(counted, "d.time_s", "d.source")}
                ORDER BY time_s DESC LIMIT 1
            )""",
        {
            **query.values,
            "time": time_s,
            "own_source": source,
            "imported": json.dumps(imported.sources(db, station)),
        },
    ).fetchone()
    return bool(has_second), previous_s


def _earlier_species(db: Db, report_id: str) -> set[str]:
    row = db.execute("SELECT body FROM reports WHERE id = ?", (report_id,)).fetchone()
    detections = json.loads(row[0])["detections"] if row else []
    return {canonical(each["scientific_name"]) for each in detections}


def assess(db: Db, report: Report, received_s: float) -> Assessment:
    """Ask before the report is stored. A replay is never news."""
    station = stations.find_or_add(db, report.station, replay=report.replay)
    start = report.start or report.assumed_start
    time_s = unix_time(start) if start else received_s
    earlier = _earlier_species(db, report.id)
    by_name: dict[str, Heard] = {}  # a report may name one species twice, as by an alias
    for detection in () if report.replay else report.detections:
        name = canonical(detection.scientific_name)
        has_second = False
        previous_s = None
        if (species_id := species.find(db, name)) is not None:
            has_second, previous_s = _history(db, station, species_id, time_s, report.source)
        is_established = has_second or detection.confidence >= SURE_CONFIDENCE
        by_name.setdefault(name, Heard(detection, is_established, previous_s, name in earlier))
    return Assessment(report, station, time_s, list(by_name.values()), len(earlier))


def is_counted(db: Db, report_id: str, scientific_name: str) -> bool:
    """Whether a report still counts for a species, now that someone may have reviewed it."""
    row = db.execute(
        """SELECT name, time_s, seq FROM reports JOIN stations ON stations.id = station
           WHERE reports.id = ?""",
        (report_id,),
    ).fetchone()
    station = row and stations.find(db, row[0])
    species_id = species.find(db, scientific_name)
    if not station or species_id is None:
        return False
    query = DetectionQuery([station], species=species_id)
    found = db.execute(
        f"SELECT 1 FROM {query.counted()} WHERE time_s = :time AND report = :report",
        query.values | {"time": row[1], "report": row[2]},
    )
    return bool(found.fetchone())
