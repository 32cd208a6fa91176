"""What reviewers said of detections. The model's own answer is always kept beside it."""

from typing import Literal

from monitor.models.labels import Label
from monitor.store import counts, species
from monitor.store.database import Db, Row, rows
from monitor.store.query import DetectionQuery
from monitor.store.stations import StationRow

Verdict = Literal["confirmed", "rejected", "relabelled"]


def set_verdict(
    db: Db,
    station: StationRow,
    report_id: str,
    model_name: str,
    verdict: Verdict | None,
    relabel: Label | None,
) -> None:
    """Judge the species `model_name` in a report, or with None take a verdict back."""
    row = db.execute(
        """SELECT d.time_s, d.report, d.species, d.counted
           FROM reports r JOIN species s ON s.scientific_name = ?
           JOIN detections d
             ON (d.station, d.time_s, d.report, d.species) = (r.station, r.time_s, r.seq, s.id)
           WHERE r.id = ? AND r.station = ?""",
        (model_name, report_id, station.id),
    ).fetchone()
    if row is None:
        raise LookupError(f"there is no detection of {model_name} in the report {report_id}")
    time_s, report, model_species, counted_before = row
    counted = None if verdict == "rejected" else model_species
    if relabel:
        counted = species.find_or_add(db, relabel.scientific_name, relabel.common_name)
        if counted == model_species:
            verdict = "confirmed"
    db.execute(
        """UPDATE detections SET counted = ?, verdict = ?
           WHERE (station, time_s, report, species) = (?, ?, ?, ?)""",
        (counted, verdict, station.id, time_s, report, model_species),
    )
    if counted_before:
        counts.add(db, station, time_s, counted_before, -1)
    if counted:
        counts.add(db, station, time_s, counted, 1)


def reviewed(db: Db, station: StationRow) -> list[Row]:
    """The names that the model gave, with `confidence` and `is_right`, in order of species."""
    query = DetectionQuery([station])
    return rows(
        db,
        f"""SELECT scientific_name, common_name, confidence, verdict = 'confirmed' AS is_right
            FROM {query.every("detections_reviewed")} JOIN species ON id = species
            WHERE verdict IS NOT NULL ORDER BY common_name, scientific_name""",
        **query.values,
    )
