"""How the cost of `songpost evaluate` grows, with the networks' own time left out.

Each size runs in a process of its own. Tables are real files. Scores are drawn at random, for as
many species as BirdNET knows, and go through the same code as a model's.
"""

import resource
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import numpy as np
import typer

from monitor.evaluation.annotations import read_annotations
from monitor.evaluation.collector import Collector, Outcome
from monitor.evaluation.ground_truth import GroundTruth
from monitor.evaluation.metrics import Metrics
from monitor.evaluation.mistakes import confusions
from monitor.evaluation.results import summarise
from monitor.models.labels import Label

app = typer.Typer()
SPECIES = 6421
ANNOTATED_SPECIES = 100
EVENTS_AN_HOUR = 2000
INTERVAL_S = 5
THRESHOLD = 0.5


def write_table(folder, hours, file_hours):
    """Timed events for empty files, which are only looked for."""
    random = np.random.default_rng(0)
    events = EVENTS_AN_HOUR * file_hours
    with (folder / "events.csv").open("w") as table:
        print("file,start_s,end_s,scientific_name", file=table)
        for number in range(hours // file_hours):
            (folder / f"{number}.wav").touch()
            starts_s = random.uniform(0, 3600 * file_hours - 1, events)
            columns = random.integers(ANNOTATED_SPECIES, size=events)
            for start_s, column in zip(starts_s, columns, strict=True):
                print(f"{number}.wav,{start_s:.2f},{start_s + 1:.2f},Avis {column}", file=table)
    return folder / "events.csv"


def score(annotations, file_hours):
    labels = [Label(scientific_name=f"Avis {at}", common_name=f"{at}") for at in range(SPECIES)]
    # About one detection an interval, and four more scores over 0.1.
    logits = np.random.default_rng(0).normal(-18, 5, (101, SPECIES))
    drawn = cycle((1 / (1 + np.exp(-logits))).astype(np.float32))
    collector = Collector(GroundTruth(annotations, labels, {}))
    for file in annotations.file_names:
        for start_s, scores in zip(range(0, 3600 * file_hours, INTERVAL_S), drawn, strict=False):
            collector.add(Outcome(file, start_s, start_s + INTERVAL_S, scores, scores >= THRESHOLD))
    predictions = collector.finish()
    summarise(Metrics(predictions), 0.9)
    confusions(predictions)


@app.command()
def size(hours: int, file_hours: int = 1):
    """One size, in this process."""
    with tempfile.TemporaryDirectory() as scratch:
        table = write_table(Path(scratch), hours, file_hours)
        began_s = time.process_time()
        annotations = read_annotations(table)
        read_s = time.process_time()
        score(annotations, file_hours)
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{hours} hours in {hours // file_hours} files, {hours * EVENTS_AN_HOUR} events",
            f"({table.stat().st_size / 1e6:.1f} MB): CPU {read_s - began_s:.1f} s to read and",
            f"{time.process_time() - read_s:.1f} s to score, peak memory {peak_mb:.0f} MB",
        )


@app.command()
def growth(hours: int = 10):
    """The usual size, then ten times as many files, then files that are ten times as long."""
    for total, file_hours in ((hours, 1), (10 * hours, 1), (10 * hours, 10)):
        arguments = ["size", str(total), "--file-hours", str(file_hours)]
        subprocess.run([sys.executable, "-m", "benchmarks.evaluation", *arguments], check=True)


if __name__ == "__main__":
    sys.exit(app())
