"""The tables of a large survey: their time and memory."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from zoneinfo import ZoneInfo

import typer

from monitor.common.place import Place
from monitor.models.bundle import STARTER, Bundle
from monitor.store import analyses, ingest, sites, species, stations
from monitor.store.analyses import Analysis
from monitor.store.database import Store
from tests.support import SONGPOST

app = typer.Typer()
SPRING_S = 1775001600  # 1 April 2026
TABLES = (
    "--summary day --format csv",
    "--format occupancy",
    "--format csv",
)
# Each site records 5 minutes an hour. `number` counts a site's files, and then its detections.
RECORDINGS = """
    WITH RECURSIVE numbers(number) AS (
        SELECT 0 UNION ALL SELECT number + 1 FROM numbers WHERE number + 1 < :files
    ), starts AS (SELECT number, :spring + 3600 * number AS start_s FROM numbers)
    INSERT INTO recordings (
        id, key, site, source, channels, stated_start, start_s, is_start_assumed, path, noted_s,
        first_audio, checksums, sound_s, duration_s
    ) SELECT :first + number, printf('%032x', :first + number), :site, 'card', '', '', start_s, 0,
        CAST('/data/cards/' || :name || strftime('/%Y%m%d_%H%M%S.WAV', start_s, 'unixepoch') AS BLOB),
        0, :first + number, x'', 300, 300
    FROM starts"""
SUMMARIES = """
    INSERT INTO summaries (
        id, station, source, time_s, duration_s, analysed_s, gated_s, lost_s, dead_s,
        time_doubtful, recording, model
    ) SELECT printf('%032x', 5 * r.id + value), :station, 'card', start_s + 60 * value,
        60, 40, 20, 0, 0, 0, r.id, 'starter-3'
    FROM recordings r CROSS JOIN json_each('[0, 1, 2, 3, 4]') WHERE r.id >= :first"""
# The costliest case: each detection has a report of its own.
REPORTS = """
    WITH RECURSIVE numbers(number) AS (
        SELECT 0 UNION ALL SELECT number + 1 FROM numbers WHERE number + 1 < :each
    ), heard AS (
        SELECT r.id AS recording, CAST(path AS TEXT) AS file, 5.0 * number AS offset_s,
               start_s + 5 * number AS time_s, printf('%032x', r.id * :each + number) AS id
        FROM recordings r CROSS JOIN numbers WHERE r.id >= :first
    )
    INSERT INTO reports (id, station, time_s, recording, model, body)
    SELECT id, :station, time_s, recording, 'starter-3', json_object(
        'schema', 1, 'id', id, 'station', :name, 'source', 'card', 'file', file,
        'offset_s', offset_s, 'duration_s', 5.0,
        'start', strftime('%Y-%m-%dT%H:%M:%fZ', time_s, 'unixepoch'),
        'time_doubtful', json('false'), 'presence', 0.9, 'gated', json('false'),
        'model', 'starter-3', 'members', json_array('small-a', 'small-b'), 'replay', json('false'),
        'detections', json_array(json_object(
            'scientific_name', 'Turdus merula', 'common_name', 'Eurasian Blackbird',
            'confidence', 0.9123
        ))
    ) FROM heard"""
DETECTIONS = """
    INSERT INTO detections (station, time_s, report, species, source, confidence, counted)
    SELECT station, time_s, seq, 1 + seq * seq % 1009 % :species, 'card',
           (5000 + seq * 7919 % 5000) / 1e4, 1 + seq * seq % 1009 % :species
    FROM reports WHERE seq > :reports"""


@app.command()
def fill(folder: Path, site_count: int = 100, files: int = 200_000, detections: int = 5_000_000):
    """A made-up survey in which every detection passes. SQL writes the rows, for speed."""
    labels = Bundle.load(STARTER).manifest.labels
    with Store(folder) as store:
        with store.transaction() as db:
            db.execute("PRAGMA cache_size = -200000")
            for label in labels:
                species.find_or_add(db, label.scientific_name, label.common_name)
        for number in range(site_count):
            name = f"site-{number:03}"
            with store.transaction() as db:
                ingest.set_zone(db, name, ZoneInfo("Europe/Paris"))
                station = stations.find_or_add(db, name)
                sites.add_source(db, station, "card", name, station.zone)
                sites.set_place(db, name, Place(46 + number / 100, 5.5, None))
                values = {
                    "name": name,
                    "station": station.id,
                    "site": sites.find_or_add(db, name),
                    "spring": SPRING_S,
                    "files": files // site_count,
                    "first": 1 + number * (files // site_count),
                    "each": detections // files,
                    "reports": number * (detections // site_count),
                    "species": len(labels),
                }
                for sql in (RECORDINGS, SUMMARIES, REPORTS, DETECTIONS):
                    db.execute(sql, values)
        with store.transaction() as db:
            names = tuple(station.name for station in stations.every(db))
            thresholds = {"lowest_confidence": 0.1, "min_confidence": 0.5, "thresholds": {}}
            analyses.save(
                db, Analysis(model="starter-3", version="0", stations=names, **thresholds)
            )


@app.command()
def write(folder: Path):
    """Write each table to a file, in a process of its own."""
    for flags in TABLES:
        with tempfile.TemporaryDirectory() as scratch:
            table = Path(scratch, "table.csv")
            began_s = time.perf_counter()
            command = [*SONGPOST, "records", "--data-dir", folder, "--output", table]
            _, status, usage = os.wait4(subprocess.Popen([*command, *flags.split()]).pid, 0)
            wall_s = time.perf_counter() - began_s
            assert status == 0
            with table.open("rb") as file:
                rows = sum(1 for _ in file) - 1
        print(
            f"{wall_s:5.1f} s, {usage.ru_utime + usage.ru_stime:5.1f} s of CPU, "
            f"{usage.ru_maxrss / 1024:4.0f} MB, {rows:9,} rows: {flags}"
        )


if __name__ == "__main__":
    app()
