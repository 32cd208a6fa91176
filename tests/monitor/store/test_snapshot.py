import shutil
import sqlite3
from contextlib import closing

import pytest

from monitor.store import snapshot


@pytest.mark.parametrize("mode", ["WAL", "DELETE"])
def test_a_database_that_changes_while_it_is_copied_is_copied_whole(tmp_path, monkeypatch, mode):
    copy_file = shutil.copyfile
    with closing(sqlite3.connect(tmp_path / "live.db", isolation_level=None)) as db:
        db.executescript(f"PRAGMA journal_mode = {mode}; CREATE TABLE heard (bird)")
        db.execute("INSERT INTO heard VALUES ('before')")

        def copy_then_write(*paths):
            copy_file(*paths)
            db.execute("INSERT INTO heard VALUES (zeroblob(9000))")
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

        monkeypatch.setattr(shutil, "copyfile", copy_then_write)
        snapshot.copy_untouched(tmp_path / "live.db", tmp_path / "copy.db")
        rows = db.execute("SELECT * FROM heard").fetchall()
    with closing(sqlite3.connect(tmp_path / "copy.db")) as copy:
        assert copy.execute("SELECT * FROM heard").fetchall() == rows
    assert len(rows) > 1
