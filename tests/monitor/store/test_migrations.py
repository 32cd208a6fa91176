"""Upgrading the store that release 0.1.0 wrote. tests/system/released runs a station on it."""

import os
import re
import sqlite3
import tarfile
from contextlib import closing

import pytest

from monitor.common.errors import SongpostError
from monitor.store import migrations, sites, stations
from monitor.store.database import FILE, Store, reading
from monitor.store.review_lists import ReviewList
from monitor.store.verdicts import set_verdict
from tests.monitor.station.watch import Watch, wav
from tests.support import ROOT


@pytest.fixture
def old(tmp_path):
    with tarfile.open(ROOT / "tests/system/released/0.1.0.tar.xz") as archive:
        members = [each for each in archive if f"station/{FILE}" in each.name]
        archive.extractall(tmp_path, members, filter="data")
    return tmp_path / "station"


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        return [db.execute("PRAGMA user_version").fetchone(), *db.iterdump()]


def layout(db):
    found = db.execute("SELECT name, sql FROM sqlite_master WHERE sql NOT NULL")
    return {name: re.sub(r"\s", "", sql) for name, sql in found}


def test_an_upgrade_keeps_a_copy_and_ends_as_a_new_store_begins(old, store):
    with closing(sqlite3.connect(old / FILE)) as db, db:
        (name,) = db.execute("SELECT name FROM stations").fetchone()
        db.execute("REPLACE INTO facts VALUES (?, '[46.7, 5.9, 600]')", (f"place/{name}",))
    before = dump(old / FILE)
    with reading(old) as db:
        assert sites.place(db, name) == (46.7, 5.9, 600)
    assert dump(old / FILE) == before
    with Store(old) as upgraded, upgraded.transaction() as db, store.transaction() as new:
        assert layout(db) == layout(new)
        assert sites.place(db, name) == (46.7, 5.9, 600)
        assert db.execute("SELECT count(*) FROM reports").fetchone() == (6,)
    assert dump(old / "songpost.schema-1.db") == before


def test_an_upgrade_that_runs_out_of_room_changes_nothing(old, monkeypatch):
    migrate = migrations.migrate

    def on_a_full_disk(db, version):
        db.execute("PRAGMA max_page_count = 1")
        migrate(db, version)

    before = dump(old / FILE)
    monkeypatch.setattr(migrations, "migrate", on_a_full_disk)
    with pytest.raises(SongpostError, match="its records are unchanged"):
        Store(old)
    assert dump(old / FILE) == before


def test_files_that_the_old_release_read_are_not_read_again(old, tmp_path, monkeypatch, toy):
    watch = Watch(tmp_path, monkeypatch, model=toy)
    size = len(wav(0.9, 0.9))
    for name, peak in {"whole": 0.9, "half": 0.8, "done/moved": 0.7, "rewritten": 0.6}.items():
        written_s = 4e9 if name == "rewritten" else 1e9
        os.utime(watch.put(f"{name}.wav", wav(peak, peak)), (written_s, written_s))
    with closing(sqlite3.connect(old / FILE)) as db, db:
        db.executemany(
            f"INSERT INTO progress VALUES ('folder', ? || '.wav', {size}, ?, ?)",
            [("whole", 10, 1), ("half", 5, 0), ("moved", 10, 1), ("rewritten", 10, 1)],
        )
    watch.settle()
    (watch.card / "whole.wav").rename(watch.card / "renamed.wav")
    watch.settle()
    watch.kill()
    new = [each for each in watch.reports() if each["model"] == "toy"]
    assert sorted((os.path.split(each["file"])[1], each["offset_s"]) for each in new) == [
        ("half.wav", 5),
        ("rewritten.wav", 0),
        ("rewritten.wav", 5),
    ]


def test_a_relabelling_that_was_counted_twice_counts_once_and_can_be_changed(old):
    with closing(sqlite3.connect(old / FILE)) as db, db:
        totals = [db.execute(f"SELECT * FROM {table}").fetchall() for table in ("days", "hours")]
        station, time_s, seq, _, source, _, heard, _ = db.execute(
            "SELECT * FROM detections WHERE verdict = 'relabelled'"
        ).fetchone()
        own = (station, time_s, seq, heard, source, 0.5, heard)
        db.execute("INSERT INTO detections VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", own)
        for table in ("days", "hours"):
            db.execute(f"UPDATE {table} SET count = count + 1 WHERE species = ?", (heard,))
    with Store(old) as upgraded, upgraded.transaction() as db:
        assert [
            db.execute(f"SELECT * FROM {each}").fetchall() for each in ("days", "hours")
        ] == totals
        assert db.execute(
            "SELECT count(*) FROM detections WHERE counted = ?", (heard,)
        ).fetchone() == (1,)
        (station,) = stations.every(db)
        (row,) = ReviewList(db, [station]).batch("relabelled", 9).detections
        assert row["scientific_name"] == "Cyanistes caeruleus"
        set_verdict(db, station, row["id"], row["model_name"], "no_bird", None)
        assert ReviewList(db, [station]).batch("no_bird", 9).total == 2
