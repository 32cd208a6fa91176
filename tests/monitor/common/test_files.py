"""Writing a file whole or not at all."""

import os
import stat

import pytest

from monitor.common.files import atomic_write


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")
    with pytest.raises(ZeroDivisionError), atomic_write(path) as partial:
        partial.write_text("half")
        raise ZeroDivisionError
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "old")]


def test_the_content_is_synced_before_the_rename_and_the_folder_after(tmp_path, monkeypatch):
    path = tmp_path / "a.csv"
    synced = []

    def note(descriptor):
        kind = "folder" if stat.S_ISDIR(os.fstat(descriptor).st_mode) else "file"
        synced.append((kind, path.exists()))

    monkeypatch.setattr(os, "fsync", note)
    with atomic_write(path) as partial:
        partial.write_text("new")
    assert synced == [("file", False), ("folder", True)]


def test_a_link_and_a_pipe_are_not_replaced(tmp_path):
    link = tmp_path / "link"
    link.symlink_to(tmp_path / "target")
    with atomic_write(link) as partial:
        partial.write_text("new")
    assert link.is_symlink()
    assert (tmp_path / "target").read_text() == "new"
    os.mkfifo(tmp_path / "pipe")
    with atomic_write(tmp_path / "pipe") as written:
        assert written.is_fifo()
    assert (tmp_path / "pipe").is_fifo()
