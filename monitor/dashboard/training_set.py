"""Reviewed clips as a training set. It says what reviewers said of each name, and no more."""

import io
import tempfile
import zipfile
from pathlib import Path
from typing import IO

from monitor.dashboard.clips import clip_file
from monitor.formats.cells import write_csv
from monitor.store.database import Row
from monitor.store.review_lists import ReviewList

COLUMNS = ("file", "scientific_name", "common_name", "recordist", "verdict")


def _labels(detections: list[Row]) -> dict[tuple[str, str], str]:
    """Verdicts by scientific and common name. A species that was heard overrides any other word."""
    if all(row["verdict"] == "no_bird" for row in detections):
        return {("nocall", ""): "no_bird"}
    heard_last = sorted(detections, key=lambda row: row["verdict"] in ("confirmed", "relabelled"))
    return {
        (row["scientific_name"], row["common_name"]): row["verdict"] or "unreviewed"
        for row in heard_last
    }


def training_set(listed: ReviewList, folder: Path) -> IO[bytes]:
    """A temporary zip file of the reviewed clips in a data folder, with `reviewed.csv`."""
    table: list[tuple[str, ...]] = [COLUMNS]
    left_out = []
    file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 - the response closes it
    with zipfile.ZipFile(file, "w") as archive:
        for detections in listed.reviewed_reports():
            first = detections[0]
            name = f"clips/{first['id']}.flac"
            try:
                archive.write(clip_file(folder, first["id"]), name)
            except (LookupError, FileNotFoundError) as error:
                left_out.append(f"{first['id']} {first['time']}: {error}\n")
                continue
            # A day stands in for the recordist, so that one bird's morning stays in one fold.
            day = first["time"].partition("T")[0]
            recordist = f"{first['station']} {day}"
            labels = _labels(detections)
            table += [(name, *label, recordist, labels[label]) for label in sorted(labels)]
        text = io.StringIO()
        write_csv(text, table)
        archive.writestr("reviewed.csv", text.getvalue())
        if left_out:
            archive.writestr("left-out.log", "".join(left_out))
    file.seek(0)
    return file
