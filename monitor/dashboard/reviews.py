"""Reviews: verdicts on clips, the thresholds that they suggest, and the training set they make."""

import io
import tempfile
import zipfile
from itertools import groupby
from pathlib import Path
from typing import IO, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from monitor.common.config import Config
from monitor.common.errors import UsageError
from monitor.common.text import tidy
from monitor.dashboard.views import WITH_CLIPS, Row, View
from monitor.evaluation.ranking import threshold_for
from monitor.formats.cells import write_csv
from monitor.models.labels import Label, Names, read_thresholds, write_thresholds
from monitor.pipeline.analyser import Analyser
from monitor.station.clips import clip_path
from monitor.store import history
from monitor.store.database import Db

BANDS = 6  # of confidence, from each of which the queue takes alike


class Judged(Config):
    id: str
    model_name: str  # the scientific name that the model gave


class Verdicts(Config):
    items: tuple[Judged, ...] = Field(min_length=1, max_length=1000)
    verdict: Literal["confirmed", "rejected", "relabelled"] | None  # None takes a verdict back
    relabel: str | None = Field(default=None, max_length=200)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.verdict == "relabelled") != bool(self.relabel):
            raise ValueError("`relabel` goes with the verdict `relabelled`")
        return self


class Threshold(Config):
    species: str
    threshold: float = Field(ge=0, le=1)


def queue(view: View) -> Row:
    """Unreviewed clips, taken in turn from each band of confidence."""
    chosen = f"""SELECT *, row_number() OVER (PARTITION BY band ORDER BY time_s DESC) AS turn FROM (
        SELECT *, ntile({BANDS}) OVER (ORDER BY confidence) AS band FROM ({WITH_CLIPS} AND verdict IS NULL
        AND confidence >= :least {"AND species = :species" * bool(view.query.species)})) ORDER BY turn, band LIMIT :limit"""
    return {"queue": view.described(chosen, "d.turn, d.band", limit=view.query.limit)}


def _new_label(db: Db, name: str, analyser: Analyser) -> Label:
    """A species that the model or the store knows, or a new one written `Genus species_Common name`."""
    stored = [
        Label(scientific_name=row[0], common_name=row[1])
        for row in db.execute("SELECT scientific_name, common_name FROM species")
    ]
    known = [*stored, *analyser.manifest.labels]
    names = Names(known)
    if (column := names.find(name)) is not None:
        return known[column]
    scientific, _, common = map(tidy, name.partition("_"))
    words = scientific.split()
    if not (
        len(words) in (2, 3)
        and all(word.isalpha() for word in words)
        and scientific == scientific.capitalize()
    ) or (names.hint(name) and not common):
        raise UsageError(
            f"{name!r} is not known{names.hint(name) or '.'} Write a new species as `Genus species_Common name`"
        )
    return Label(scientific_name=scientific, common_name=common or scientific)


def judge(db: Db, verdicts: Verdicts, analyser: Analyser) -> None:
    """Store the verdicts, and move each detection in the running totals."""
    station = history.station_row(db, analyser.settings.station)
    label = _new_label(db, verdicts.relabel, analyser) if verdicts.relabel else None
    for item in verdicts.items:
        row = db.execute(
            """SELECT d.time_s, d.report, d.species, d.counted FROM reports r JOIN species s ON s.scientific_name = ?
               JOIN detections d ON (d.station, d.time_s, d.report, d.species) = (r.station, r.time_s, r.seq, s.id)
               WHERE r.id = ? AND r.station = ?""",
            (item.model_name, item.id, station.id),
        ).fetchone()
        if row is None:
            raise LookupError(f"there is no detection of {item.model_name} in the report {item.id}")
        time_s, report, species, before = row
        after = (
            history.species_id(db, label.scientific_name, label.common_name)
            if label
            else None
            if verdicts.verdict == "rejected"
            else species
        )
        verdict = "confirmed" if label and after == species else verdicts.verdict
        db.execute(
            "UPDATE detections SET counted = ?, verdict = ? WHERE (station, time_s, report, species) = (?, ?, ?, ?)",
            (after, verdict, station.id, time_s, report, species),
        )
        for counted, change in ((before, -1), (after, 1)):
            if counted:
                history.tally(db, station, time_s, counted, change)


def precision(view: View, analyser: Analyser) -> Row:
    """For each reviewed species: how often it was right, and the threshold that reaches the goal."""
    verdicts = view.rows(
        """SELECT scientific_name, common_name, confidence, verdict = 'confirmed' AS is_right
           FROM detections INDEXED BY detections_reviewed JOIN species ON id = species
           WHERE station = :station AND verdict IS NOT NULL ORDER BY common_name, scientific_name"""
    )
    names, rows = Names(analyser.manifest.labels), []
    for (scientific, common), group in groupby(
        verdicts, lambda row: (row["scientific_name"], row["common_name"])
    ):
        own = list(group)
        scores, right = (
            np.array([row["confidence"] for row in own], np.float32),
            np.array([row["is_right"] for row in own], bool),
        )
        column, offered = names.find(scientific), threshold_for(scores, right, view.query.precision)
        current = np.inf if column is None else float(analyser.species_filter.thresholds[column])
        rows.append(
            {
                "scientific_name": scientific,
                "common_name": common,
                "reviewed": len(own),
                "precision": round(float(right.mean()), 3),
                "threshold": None if np.isinf(current) else round(current, 4),
                "offered": offered,
                "confirmed": int(right.sum()),
                "confirmed_kept": int((right & (scores >= offered)).sum()),
            }
        )
    return {"precision": rows}


def set_threshold(change: Threshold, analyser: Analyser) -> None:
    """The station notices that the file has changed, and reads it again."""
    path, labels = analyser.species_filter.path, analyser.manifest.labels
    assert path
    names = Names(labels)
    if (column := names.find(change.species)) is None:
        raise UsageError(f"the model does not know {change.species!r}{names.hint(change.species)}")
    others = {
        name: value
        for name, value in (read_thresholds(path) if path.exists() else {}).items()
        if names.find(name) != column
    }
    write_thresholds(path, others | {labels[column].scientific_name: change.threshold})


def training_set(view: View, folder: Path) -> IO[bytes]:
    """A zip of reviewed clips with `reviewed.csv`. A clip whose every name was rejected is `nocall`."""
    rows: list[tuple[str, ...]] = [("file", "scientific_name", "common_name", "recordist")]
    file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 - the response closes it
    with zipfile.ZipFile(file, "w") as archive:
        for report_id, group in groupby(
            view.described(WITH_CLIPS, "d.report"), lambda row: row["id"]
        ):
            own, clip = list(group), clip_path(folder, report_id)
            birds = {
                (row["scientific_name"], row["common_name"])
                for row in own
                if row["verdict"] in ("confirmed", "relabelled")
            }
            if (birds or all(row["verdict"] for row in own)) and clip.exists():
                archive.write(clip, f"clips/{clip.name}")
                # A day stands in for the recordist, so that one bird's morning stays in one fold.
                rows += [
                    (f"clips/{clip.name}", *names, f"{view.name} {own[0]['time'][:10]}")
                    for names in sorted(birds) or [("nocall", "")]
                ]
        table = io.StringIO()
        write_csv(table, rows)
        archive.writestr("reviewed.csv", table.getvalue())
    file.seek(0)
    return file
