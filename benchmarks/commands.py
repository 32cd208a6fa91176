"""Every command that ends by itself, on a small input and on ten times a usual one."""

import csv
import shutil
import tempfile
from pathlib import Path

import typer

from benchmarks.history import fill
from benchmarks.support import timed
from tests.support import CORPUS, SONGPOST, corpus_rows


def repeated(table, folder, rows):
    """A corpus table and its audio, gone round until it has that many rows."""
    given, made = corpus_rows(table), []
    for number in range(rows):
        row = dict(given[number % len(given)])
        row["file"] = f"{number // len(given)}/{row['path'].name}"
        (folder / row["file"]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(row.pop("path"), folder / row["file"])
        made.append(row)
    with (folder / "table.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, made[0])
        writer.writeheader()
        writer.writerows(made)
    return folder / "table.csv"


def show(size, *arguments):
    cost = timed(*SONGPOST, *arguments)
    words = (each for each in arguments if not isinstance(each, Path))
    print(f"{cost.wall_s:7.1f} s {cost.memory_mb:5.0f} MB  {size}: {' '.join(words)}", flush=True)


def fixed(_):
    show("", "--help")
    show("", "models", "list")


def listening(folder):
    events = len(corpus_rows("soundscapes/nips4b/annotations.csv"))
    for rows in (events // 30, 10 * events):
        own = folder / str(rows)
        table = repeated("soundscapes/nips4b/annotations.csv", own, rows)
        size = f"{len(list(own.glob('*/*')))} clips"
        show(size, "replay", own, "--format", "raven")
        show(size, "evaluate", table, "--report", folder / "report.html")
        show(size, "models", "fit", "starter", own, "--out", folder / f"fitted-{rows}")


def records(folder):
    for detections in (5_000, 5_000_000):
        fill(folder / str(detections), detections)
        for options in ("--format jsonl", "--format csv", "--format csv --summary species"):
            own = ("records", "--data-dir", folder / str(detections), *options.split())
            show(f"{detections} detections", *own)


def training(folder):
    for rows in (270, 27_000):
        data = ("--data", repeated("species/train.csv", folder / str(rows), rows))
        size, run = f"{rows} recordings", folder / f"run-{rows}"
        noise = ("--noise", CORPUS / "nonbird/train.csv")
        show(size, "train", "gate", *data, *noise, "--max-steps", "1", "--out", run)
        show(size, "export", run, "--out", folder / f"bundle-{rows}")
        show(size, "augmentations", "lasseck-m1", *data, "--out", folder / "sheet.png")


def main(group: list[str] = ("fixed", "listening", "records", "training")):
    for each in (fixed, listening, records, training):
        if each.__name__ in group:
            with tempfile.TemporaryDirectory() as scratch:
                each(Path(scratch))


if __name__ == "__main__":
    typer.run(main)
