"""A store that is damaged, emptied or read-only gives one error, and is left as it is."""

import os
import sqlite3
from contextlib import closing

import pytest

from monitor.common.errors import SongpostError
from monitor.store import ingest, integrity
from monitor.store.clips import clip_path
from monitor.store.database import Store
from monitor.store.integrity import FILE, check_store
from tests.monitor.station.bench import Bench, SetClock
from tests.support import songpost
from tests.toys import hum, report

PAGE_BYTES = 4096


@pytest.fixture
def path(tmp_path):
    with Store(tmp_path / "data") as store, store.transaction() as db:
        ingest.add_report(db, report(1), 0)
    return store.folder / FILE


def zero_reports(path):
    with closing(sqlite3.connect(path)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'reports'").fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * PAGE_BYTES)
        file.write(bytes(PAGE_BYTES))


def leave_only_clips(path):
    path.unlink()
    clip = clip_path(path.parent, report(1).id)
    clip.parent.mkdir(parents=True)
    clip.touch()


def garble_schema(path):
    path.write_bytes(
        path.read_bytes().replace(b"CREATE TABLE reports", b"CREATE \xff\xfeBLE reports")
    )


@pytest.mark.parametrize(
    "damage",
    [
        zero_reports,
        garble_schema,
        leave_only_clips,
        lambda path: os.truncate(path, 0),
        lambda path: os.truncate(path, 10 * PAGE_BYTES),
        lambda path: path.write_bytes(bytes(path.stat().st_size)),
        lambda path: path.rename(f"{path}-wal"),
    ],
)
def test_a_damaged_store_is_refused_untouched(path, damage):
    damage(path)
    before = {each: each.read_bytes() for each in path.parent.glob("songpost*")}
    for use in (Store, check_store):
        with pytest.raises(SongpostError, match=r"songpost\.db is damaged"):
            use(path.parent)
    (line,) = songpost("records", "--data-dir", path.parent, status=1).stderr.splitlines()
    assert "is damaged" in line
    assert {each: each.read_bytes() for each in path.parent.glob("songpost*")} == before


def test_damage_that_shows_only_in_use_ends_the_station(path, toy, monkeypatch):
    monkeypatch.setattr(integrity, "CHECKED_WHOLE_BYTES", 0)
    zero_reports(path)
    with Store(path.parent) as store:
        bench = Bench(store, SetClock(), model=toy)
        bench.hear(hum(0.8, 0.8))
        with pytest.raises(SongpostError, match="is damaged"):
            bench.station._check_threads()
    with pytest.raises(SongpostError, match="is damaged"):
        check_store(path.parent)


def test_a_read_only_store_is_refused_by_a_station_and_can_still_be_read(path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda _, mode: mode != os.W_OK)  # permissions spare root
    for use in (Store, check_store):
        with pytest.raises(SongpostError, match="is read-only"):
            use(path.parent)
    assert report(1).id in songpost("records", "--data-dir", path.parent).stdout
