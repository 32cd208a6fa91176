"""Reviewed clips as a training set."""

import io
import tempfile
import zipfile
from itertools import groupby
from pathlib import Path
from typing import IO

from monitor.formats.cells import write_csv
from monitor.store.clips import clip_path
from monitor.store.database import Row
from monitor.store.detections import Detections

COLUMNS = ("file", "scientific_name", "common_name", "recordist", "verdict")


def _labels(detections: list[Row]) -> dict[tuple[str, str], str]:
    """Verdicts by scientific and common name. A clip is `nocall` if its every name was rejected."""
    if all(row["verdict"] == "rejected" for row in detections):
        return {("nocall", ""): "rejected"}
    return {
        (row["scientific_name"], row["common_name"]): row["verdict"]
        for row in detections
        if row["verdict"] in ("confirmed", "relabelled")
    }


def training_set(detections: Detections, folder: Path) -> IO[bytes]:
    """A temporary zip file of the reviewed clips in a data folder, with `reviewed.csv`."""
    table: list[tuple[str, ...]] = [COLUMNS]
    file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 - the response closes it
    with zipfile.ZipFile(file, "w") as archive:
        for report_id, group in groupby(detections.all_with_clips(), lambda row: row["id"]):
            rows = list(group)
            labels = _labels(rows)
            clip = clip_path(folder, report_id)
            if not labels or not clip.exists():
                continue
            name = f"clips/{clip.name}"
            archive.write(clip, name)
            # A day stands in for the recordist, so that one bird's morning stays in one fold.
            day = rows[0]["time"].partition("T")[0]
            recordist = f"{detections.station.name} {day}"
            table += [(name, *label, recordist, labels[label]) for label in sorted(labels)]
        text = io.StringIO()
        write_csv(text, table)
        archive.writestr("reviewed.csv", text.getvalue())
    file.seek(0)
    return file
