"""What a bundle says about its training recordings: where they were made, and by whom."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from monitor.formats.cells import write_csv
from monitor.models.bundle import Region
from train.run import Run

FEWEST_PLACES = 20
OUTLYING_PERCENT = 2  # of the places, ignored at each edge of a region
MARGIN_DEGREES = 8


def region_of(runs: Sequence[Run]) -> Region | None:
    """A generous box round the places where the named species were recorded, if enough are known."""
    places = [
        (row.place.latitude, row.place.longitude)
        for run in runs
        for row, column in zip(run.plan.recordings, run.columns, strict=True)
        if row.place and column >= 0
    ]
    taught_at = [run.plan.teacher.place for run in runs if run.plan.teacher]
    # The place of a teacher's audio counts for as much as all the other recordings.
    places += [place[:2] for place in taught_at if place] * max(len(places), FEWEST_PLACES)
    if len(places) < FEWEST_PLACES:
        return None
    low, high = np.percentile(places, [OUTLYING_PERCENT, 100 - OUTLYING_PERCENT], axis=0).round()
    south, west = np.maximum(low - MARGIN_DEGREES, [-90, -180])
    north, east = np.minimum(high + MARGIN_DEGREES, [90, 180])
    name = f"latitudes {south:g} to {north:g}, longitudes {west:g} to {east:g}"
    return Region(name=name, south=south, west=west, north=north, east=east)


def write_credits(runs: Sequence[Run], path: Path) -> None:
    """A table of the training recordings. A site's own audio and unlabelled audio are not listed."""
    rows = {
        (row.path.stem, row.species, row.recordist, row.licence)
        for run in runs
        for row in run.plan.recordings
        if row.kind not in ("site", "unlabelled")
    }
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, [("recording", "species", "recordist", "licence"), *sorted(rows)])
