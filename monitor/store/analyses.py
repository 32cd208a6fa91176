"""A survey's analyses: for each model, where its results are and which thresholds apply.

A survey keeps scores well below its thresholds, so they are applied whenever it is read.
"""

from pathlib import Path

from monitor.messages import Part
from monitor.store import species
from monitor.store.database import Db, reading
from monitor.store.integrity import SCHEMA_VERSION, check_version
from monitor.store.query import Thresholds


class Analysis(Part):
    model: str
    version: str  # of Songpost
    stations: tuple[
        str, ...
    ]  # the names of the rows that hold this model's results, and no other's
    lowest_confidence: float  # no lower score was kept
    min_confidence: float  # the usual threshold
    thresholds: dict[str, float]  # by scientific name


def every(db: Db) -> list[Analysis]:
    """The one that was saved last comes first."""
    found = db.execute("SELECT value FROM facts WHERE name GLOB 'analysis/*' ORDER BY name DESC")
    return [Analysis.model_validate_json(value) for (value,) in found]


def holds_survey(folder: Path) -> bool:
    if check_version(folder) != SCHEMA_VERSION:
        return False
    with reading(folder) as db:
        return bool(every(db))


def save(db: Db, analysis: Analysis) -> None:
    """In place of any earlier one by that model."""
    others = [each for each in reversed(every(db)) if each.model != analysis.model]
    for number, each in enumerate([*others, analysis]):
        db.execute(
            "REPLACE INTO facts VALUES (?, ?)", (f"analysis/{number:04}", each.model_dump_json())
        )


def of_station(db: Db, name: str) -> Analysis | None:
    """None for a live station, which applied its thresholds as it listened."""
    return next((each for each in every(db) if name in each.stations), None)


def thresholds(db: Db, analysis: Analysis) -> Thresholds:
    by_id = {species.find(db, name): value for name, value in analysis.thresholds.items()}
    stored = {key: value for key, value in by_id.items() if key is not None}
    return Thresholds(analysis.min_confidence, stored)
