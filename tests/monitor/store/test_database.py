"""Opening and closing a store."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from monitor.common.errors import SongpostError
from monitor.store.database import Store, StoreUnavailable


def test_a_newer_store_is_refused_untouched_and_so_is_a_second_owner(tmp_path):
    with Store(tmp_path), pytest.raises(SongpostError, match="another Songpost"):
        Store(tmp_path)
    with closing(sqlite3.connect(tmp_path / "songpost.db")) as db:
        db.execute("PRAGMA user_version = 99")
    before = {path: path.read_bytes() for path in tmp_path.glob("songpost*")}
    with pytest.raises(SongpostError, match="newer Songpost"):
        Store(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.glob("songpost*")} == before


def test_a_thread_that_outlasts_the_store_finds_it_unavailable(store):
    store.close()
    with pytest.raises(StoreUnavailable, match="closed"), store.transaction():
        pass


def test_a_guest_and_the_owner_take_turns_and_lose_no_write(tmp_path):
    def count_up(store):
        for _ in range(30):
            with store.transaction() as db:
                (rows,) = db.execute("SELECT count(*) FROM facts").fetchone()
                db.execute("INSERT INTO facts VALUES (?, '')", (f"fact {rows}",))

    with Store(tmp_path, "owner") as owner, Store(tmp_path, "guest") as guest:
        with ThreadPoolExecutor() as pool:
            list(pool.map(count_up, (owner, guest)))
        with owner.transaction() as db:
            assert db.execute("SELECT count(*) FROM facts").fetchone() == (60,)
