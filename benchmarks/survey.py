"""A survey's time beside a replay's, and the cost of finding that nothing is new."""

import os
import resource
import shutil
import tempfile
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import typer

from benchmarks.support import RATE_HZ, in_turn, looped, sound, timed
from monitor.replay.examining import stamp_of
from monitor.store import catalogue, stations
from monitor.store.database import Store
from tests.support import SONGPOST, synthetic_song, write

app = typer.Typer()
SPRING = datetime.fromisoformat("2026-04-01")
NEW_RECORDING = """
    INSERT INTO recordings (
        key, site, source, channels, stated_start, start_s, is_start_assumed, path, noted_s,
        first_audio, checksums, sound_s, duration_s
    ) SELECT :key, site, source, '', :key, 0, 0, :path, 0, :key, zeroblob(1200), 300, 300
    FROM recordings WHERE source = :source AND id <= :sites"""
# Only the rows that this run reads: it counts detections, and opens no report.
DETECTIONS = """
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :each)
    INSERT INTO detections (station, time_s, report, species, source, confidence, counted)
    SELECT :station, 5.0 * n, n, 1 + n % 48, :source, 0.8 + n % 200 / 1e3, 1 + n % 48 FROM numbers"""


def _name(number):
    return f"{SPRING + timedelta(hours=number):%Y%m%d_%H%M%S}.wav"


def _survey(cards, data, *flags):
    return [*SONGPOST, "survey", cards, "--timezone", "UTC", "--data-dir", data, *flags]


def _with_cpu_s(run, spent):
    """Adds the run's CPU time, with that of its workers, to the list `spent`."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = run()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    spent.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return cost


@app.command()
def pace(
    audio: str = "dawn",
    minutes: int = 60,
    file_s: int = 60,
    rounds: int = 3,
    model: str = "starter",
):
    """Four sites of `dawn`, `day` or `night`: to a CSV by `replay`, and into a store by `survey`."""
    wave = sound(audio)
    with tempfile.TemporaryDirectory() as scratch:
        cards = Path(scratch, "cards")
        data = Path(scratch, "survey")
        for number, path in enumerate(looped(wave, cards, minutes * 60 // file_s, file_s)):
            (cards / f"site-{number % 4}").mkdir(exist_ok=True)
            path.rename(cards / f"site-{number % 4}" / _name(number))

        def survey():
            shutil.rmtree(data, ignore_errors=True)
            return timed(*_survey(cards, data, "--model", model))

        flags = ["--timezone", "UTC", "--model", model, "--format", "csv"]
        runs = {"replay": partial(timed, *SONGPOST, "replay", cards, *flags), "survey": survey}
        cpu_s = {name: [] for name in runs}
        costs = in_turn(rounds, *(partial(_with_cpu_s, runs[name], cpu_s[name]) for name in runs))
        store_mb = (data / "songpost.db").stat().st_size / 1e6
    for name, cost in zip(runs, costs, strict=True):
        print(
            f"{name}: {cost.wall_s:.1f} s, {min(cpu_s[name]):.1f} s of CPU, {cost.memory_mb:.0f} MB"
        )
    print(
        f"survey takes {costs[1].wall_s / costs[0].wall_s:.2f} times as long, and "
        f"{min(cpu_s['survey']) / min(cpu_s['replay']):.2f} times the CPU; "
        f"its store is {store_mb:.1f} MB"
    )


def _grow(db, folder, files, detections, sites):
    """Link a site's one file under more names, and store them as if they had been analysed."""
    ((first, stored),) = catalogue.stamps(db, folder.name, readable=True).items()
    settings = stored.removeprefix(stamp_of(Path(first).stat()))
    paths = [str(folder / _name(number)) for number in range(1, files)]
    for path in paths:
        os.link(first, path)
    stamp = stamp_of(Path(first).stat()) + settings
    db.execute("UPDATE files SET stamp = ? WHERE source = ?", (stamp, folder.name))
    for number, path in enumerate(paths):
        key = f"{folder.name}/{number}"
        values = {"key": key, "path": os.fsencode(path), "source": folder.name, "sites": sites}
        db.execute(NEW_RECORDING, values)
        catalogue.set_stamp(db, folder.name, path, stamp, key)
    station = stations.find(db, folder.name)
    db.execute(DETECTIONS, {"station": station.id, "source": folder.name, "each": detections})


@app.command()
def unchanged(sites: int = 100, files: int = 200_000, detections: int = 5_000_000):
    """Run a large survey again. Its files are links, and most of its store is written by SQL."""
    with tempfile.TemporaryDirectory() as scratch:
        cards = Path(scratch, "cards")
        data = Path(scratch, "survey")
        for number in range(sites):
            write(cards / f"site-{number:03}" / _name(0), synthetic_song()[:RATE_HZ])
        timed(*_survey(cards, data))
        with Store(data) as store, store.transaction() as db:
            for folder in sorted(cards.iterdir()):
                _grow(db, folder, files // sites, detections // sites, sites)
        cpu_s = []
        cost = _with_cpu_s(partial(timed, *_survey(cards, data)), cpu_s)
        with Store(data) as store, store.transaction() as db:
            assert db.execute("SELECT count(*) FROM progress").fetchone() == (sites,)
    print(
        f"nothing is new among {files:,} files: "
        f"{cost.wall_s:.1f} s, {cpu_s[0]:.1f} s of CPU, {cost.memory_mb:.0f} MB"
    )


if __name__ == "__main__":
    app()
