"""Importing a long history from BirdNET-Pi or BirdNET-Go, then backing it up and restoring it."""

import random
import resource
import tempfile
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

import typer

from benchmarks.support import timed
from monitor.models.bundle import STARTER, Bundle
from tests.support import SONGPOST
from tests.support.birdnet_databases import FORMATS, PARIS, Heard

YEARS = 3


def history(rows):
    """Evenly over some years, with a few species far commoner than the rest. 1 % are reviewed."""
    labels = Bundle.load(STARTER).manifest.labels
    weights = [1 / rank for rank in range(1, len(labels) + 1)]
    rng = random.Random(0)
    first_s = datetime(2023, 1, 1, tzinfo=PARIS).timestamp()
    step_s = timedelta(days=365 * YEARS).total_seconds() / rows
    for number, label in enumerate(rng.choices(labels, weights, k=rows)):
        when = datetime.fromtimestamp(int(first_s + number * step_s), PARIS).isoformat()
        confidence = round(rng.uniform(0.7, 1), 4)
        clip = f"{label.common_name}-{confidence:.0%}-{when[:10]}-birdnet-{when[11:19]}.mp3"
        review = None if number % 100 else rng.choice(["correct", "false_positive"])
        yield Heard(when, label.scientific_name, confidence, label.common_name, clip, review)


def measure(name, *arguments):
    before_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    cost = timed(*SONGPOST, *arguments)
    cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before_s
    print(f"{name:14} {cpu_s:5.1f} s of CPU, {cost.wall_s:5.1f} s in all, {cost.memory_mb:4.0f} MB")


def main(
    rows: int = 1_000_000,
    program: Literal["birdnet_pi", "older_birdnet_go", "newer_birdnet_go"] = "birdnet_pi",
):
    """The database names a clip for each row, but the clips are not there."""
    write = {each.__name__: each for each in FORMATS}[program]
    with tempfile.TemporaryDirectory() as scratch:
        database = write(Path(scratch, "birds.db"), history(rows))
        data, archive = Path(scratch, "data"), Path(scratch, "backup.zip")
        for name in ("import", "import again"):
            measure(name, "import", database, "--data-dir", data, "--timezone", PARIS.key)
        measure("backup", "backup", "--data-dir", data, "--output", archive)
        measure("restore", "restore", archive, "--data-dir", Path(scratch, "restored"))
        for path in (database, data / "songpost.db", archive):
            print(f"{path.name:14} {path.stat().st_size / 1e6:5.0f} MB")


if __name__ == "__main__":
    typer.run(main)
