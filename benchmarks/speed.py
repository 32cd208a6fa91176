"""Songpost beside BirdNET 2.4: whole processes, from WAV files to a CSV, on the same cores."""

import compileall
import csv
import tempfile
from functools import partial
from pathlib import Path

import typer

from benchmarks.support import import_birdnet, in_turn, looped, package_peer, peer, sound, timed
from tests.support import ROOT, SONGPOST

FILE_S = 600


def detections(table):
    return {
        (row["File"], row["Start (s)"], row["Scientific name"])
        for row in csv.DictReader(table.read_text().splitlines())
    }


def compare(work, files, out, model, exhaustive, birdnet, rounds):
    audio_s, replay = (
        len(files) * FILE_S,
        [*SONGPOST, "replay", *files, "--model", model, "--format", "csv", "--output"],
    )
    theirs, ours = in_turn(
        rounds,
        partial(birdnet, out / "peer.csv", files),
        partial(timed, *replay, out / "default.csv"),
    )
    line = f"{work}: BirdNET {audio_s / theirs.wall_s:.0f}x real time in {theirs.memory_mb:.0f} MB; Songpost {audio_s / ours.wall_s:.0f}x in {ours.memory_mb:.0f} MB, ratio {theirs.wall_s / ours.wall_s:.2f}"
    if exhaustive:
        whole = timed(*replay, out / "exhaustive.csv", "--exhaustive")
        found, reference = detections(out / "default.csv"), detections(out / "exhaustive.csv")
        line += f"; --exhaustive ratio {theirs.wall_s / whole.wall_s:.2f}; of its {len(reference)} detections {len(found & reference)} kept, {len(found - reference)} added"
    print(line, flush=True)


def main(
    hours: float = 3,
    model: str = "starter",
    work: list[str] = ("dawn", "day", "no-birds", "short"),
    exhaustive: bool = True,
    package: bool = False,
    rounds: int = 3,
):
    """`--model birdnet` imports the peer's own weights."""
    if model == "birdnet":
        with tempfile.TemporaryDirectory() as scratch:
            import_birdnet(Path(scratch, model))
            return main(hours, f"{scratch}/{model}", work, exhaustive, package, rounds)
    birdnet = package_peer if package else peer
    compileall.compile_dir(ROOT / "monitor", quiet=1)  # as pip does when it installs
    for each in work:
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch)
            if each == "short":
                files = looped(sound("day")[24 * 480_000 :], out, 1, 10)  # six in the morning
                ours, theirs = in_turn(
                    5 * rounds,
                    partial(timed, *SONGPOST, "replay", *files, "--model", model),
                    partial(birdnet, out / "peer.csv", files),
                )
                print(f"one 10 s file: Songpost {ours.wall_s:.2f} s, BirdNET {theirs.wall_s:.2f} s")
            else:
                compare(
                    each,
                    looped(sound(each), out, round(hours * 3600 / FILE_S), FILE_S),
                    out,
                    model,
                    exhaustive,
                    birdnet,
                    rounds,
                )


if __name__ == "__main__":
    typer.run(main)
