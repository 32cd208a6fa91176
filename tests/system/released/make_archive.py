"""Makes an archive of what a release stores, by running that release on synthetic audio.

    uv pip install --no-deps --target SITE CHECKOUT
    python -m tests.system.released.make_archive SITE tests/system/released/0.1.0.tar.xz

CHECKOUT holds the release's source; 0.1.0 is commit da2dba5. An archive stands for the data of
users, so it is made once and never again for the same release. It holds:

    birds.csv, noise.csv, recipe.yaml   the data and the recipe, with their audio
    run/                                a training run, stopped half-way
    bundle/                             its export, fitted
    card/, unheard/                     recordings that the station has heard, and one that it has not
    station/                            the data folder: store, backlog, clips, reviews and thresholds
    expected.json                       what the release itself said about all of these
"""

import json
import os
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir, closing
from pathlib import Path

import numpy as np

from monitor.audio.synthetic import RATE_HZ
from tests.support import SONGPOST, Process, free_port, request, synthetic_song, until, write
from tests.support.training import SPECIES, noises, recordings_of, write_table
from tests.system.released import (
    PAGES,
    RECORDS,
    SCORE,
    STATION,
    STOP_STEP,
    TRAIN,
    clip_digest,
)

RECIPE = """\
folds: 2
min_recordings: 2
members:
  - name: gate
    role: gate
    front_end: {bands: 32, hop_size: 1024, reference: background}
    network: {kind: cbrnn}
    mixing: {foreground: {listed: 0.5, noise: 0.5}}
    optimiser: &brief {steps: 160, batch_size: 12, learning_rate: 0.01, validate_every: 40}
  - name: names
    front_end: {bands: 32, hop_size: 1024, reference: background}
    network: {name: test_efficientnet, pretrained: false}
    mixing: {follow_events: true}
    optimiser: {<<: *brief, kind: nesterov, learning_rate: 0.05}
"""
# The names and shapes of the weights of each shipped recipe's networks, which are too large to keep.
LAYOUTS = """
import hashlib, json, torch
from train.networks import build_network
from train.recipe import load_recipe
layouts = []
for recipe in ("starter", "lasseck-m1", "fazekas", "adavanne"):
    member = load_recipe(recipe).members[-1]
    network = build_network(member.network.model_copy(update={"pretrained": False}), member.front_end, 3)
    shapes = sorted((name, list(weights.shape)) for name, weights in network.state_dict().items())
    layouts.append([member.model_dump(mode="json"), hashlib.sha256(repr(shapes).encode()).hexdigest()])
print(json.dumps(layouts))
"""


def output(*command):
    return subprocess.check_output([*map(str, command)], text=True)


def write_audio():
    birds = [row for species in SPECIES for row in recordings_of(Path("birds"), species, 4)]
    wind = noises(Path("noise"), 6)
    for row in (*birds, *wind):  # as Opus, to keep the archive small
        lossless = row["path"]
        row["path"] = lossless.with_suffix(".opus")
        output("ffmpeg", "-v", "error", "-i", lossless, "-b:a", "24k", row["path"])
        lossless.unlink()
    write_table(Path("birds.csv"), birds, [key for key in birds[0] if key != "path"])
    write_table(Path("noise.csv"), wind, ["label"])
    Path("recipe.yaml").write_text(RECIPE)
    takes = {"card/20270430_215950": 10, "card/20270501_043000": 11, "unheard/20270502_043000": 12}
    for name, take in takes.items():  # the first runs over midnight in the station's zone
        songs = [synthetic_song(species, take, RATE_HZ) for species in SPECIES]
        write(Path(f"{name}Z.flac".replace("_", "T")), np.concatenate(songs), RATE_HZ, "PCM_S8")


def fit_bundle():
    """Calibrates on songs in hiss, some too faint to name."""
    rng = np.random.default_rng(0)
    for take in range(20, 60):
        songs = np.concatenate([synthetic_song(species, take, RATE_HZ) for species in SPECIES])
        hiss = rng.normal(0, 0.2 * rng.random() ** 2, songs.size)
        path = write(Path(f"../annotated/{take}.wav"), 0.2 * songs + hiss, RATE_HZ)
        lines = [f"{5 * at}\t{5 * at + 5}\t{species}\n" for at, species in enumerate(SPECIES)]
        path.with_suffix(".txt").write_text("".join(lines))
    output(*SONGPOST, "models", "fit", "bundle", "../annotated", "--annotations", "../annotated")


def run_station():
    """With no broker, so that every message stays in the outbox. Gives the dashboard's answers."""
    port = free_port()
    absent = f"mqtt://127.0.0.1:{free_port()}"
    daemon = Process([*SONGPOST, *STATION, "--mqtt", absent, "--port", port], Path("../log"))
    try:
        until(lambda: len(list(Path("station").rglob("*.flac"))) == 6)
        rows = request(port, "/api/detections")[1]["detections"]
        verdicts = (
            {"verdict": "confirmed"},
            {"verdict": "rejected"},
            {"verdict": "relabelled", "relabel": "Cyanistes caeruleus_Mésange bleue"},
        )
        for row, verdict in zip(rows[:3], verdicts, strict=True):
            items = [{"id": row["id"], "model_name": row["model_name"]}]
            assert request(port, "/api/review", {"items": items, **verdict})[0] == 200
        assert request(port, "/api/thresholds", {"species": SPECIES[1], "threshold": 1})[0] == 200
        assert daemon.stop() == 0  # which closes the last summary
        daemon.start()
        until(lambda: daemon.output.count("folder: listening") == 2)
        return {path: request(port, path)[1] for path in PAGES}
    finally:
        assert daemon.stop() == 0


def make_contents():
    write_audio()
    output(*SONGPOST, *TRAIN, "--max-steps", STOP_STEP)
    output(*SONGPOST, "export", "run", "--out", "bundle", "--fit-intervals", 40)
    fit_bundle()
    expected = {
        "folder": str(Path.cwd()),
        "scores": output(*SONGPOST, *SCORE, "--model", "bundle"),
        "pages": run_station(),
        "records": {
            flags: output(*SONGPOST, "records", "--data-dir", "station", *flags.split())
            for flags in RECORDS
        },
        "clips": {
            path.stem: clip_digest(path.read_bytes()) for path in Path("station").rglob("*.flac")
        },
        "backlog": backlog(),
        "layouts": json.loads(output(sys.executable, "-c", LAYOUTS)),
    }
    Path("expected.json").write_text(json.dumps(expected, indent=1))


def backlog():
    with closing(sqlite3.connect("station/songpost.db")) as db:
        return db.execute("SELECT topic, payload FROM outbox ORDER BY seq").fetchall()


def main(site, archive):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "contents")
        folder.mkdir()
        os.environ.update(PYTHONPATH=str(site), SONGPOST_CACHE=f"{scratch}/cache")
        with chdir(folder):
            source = output(sys.executable, "-c", "import monitor; print(monitor.__file__)")
            assert Path(source).is_relative_to(site)
            make_contents()
        with tarfile.open(archive, "w:xz") as file:
            file.add(folder, ".")


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
