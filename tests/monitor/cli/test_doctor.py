"""`songpost doctor` on a data folder."""

import os

import pytest

from monitor.cli.main import run_command
from monitor.station import doctor
from monitor.store import ingest
from monitor.store.database import Store
from tests.toys import report


@pytest.fixture
def examine(tmp_path, monkeypatch, capsys):
    """Gives the exit status and the store's line. No other part is checked."""
    every_check = doctor.checks
    monkeypatch.setattr(
        doctor, "checks", lambda settings: [("store", dict(every_check(settings))["store"])]
    )

    def run(folder=tmp_path):
        status = run_command(["doctor", "--data-dir", str(folder)])
        return status, capsys.readouterr().out.splitlines()[0]

    return run


@pytest.fixture
def file(tmp_path):
    with Store(tmp_path) as store, store.transaction() as db:
        for number in range(100):
            ingest.add_report(db, report(number), 0)
    return tmp_path / "songpost.db"


def test_a_whole_store_is_well_even_while_it_is_in_use(examine, file):
    with Store(file.parent):
        assert examine() == (0, f"ok       store: {file} is whole and writable, with 100 reports")


def test_no_store_is_made_by_looking(examine, tmp_path):
    status, line = examine(tmp_path / "new\nPROBLEM")
    assert (status, line.endswith("PROBLEM"), list(tmp_path.iterdir())) == (0, True, [])


@pytest.mark.parametrize(
    "damaged",
    [
        lambda _: b"",
        lambda whole: bytes(len(whole)),
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole[:-8192] + b"\xff" * 8192,
        lambda whole: whole.replace(b'"gated":', b'"gated"?'),
    ],
    ids=["emptied", "zeroed", "cut short", "last pages", "garbled"],
)
def test_a_damaged_store_is_a_problem_and_is_left_as_it_is(examine, file, damaged):
    content = damaged(file.read_bytes())
    file.write_bytes(content)
    status, line = examine()
    assert line.startswith(f"PROBLEM  store: {file} is damaged")
    assert (status, file.read_bytes()) == (1, content)


def test_a_read_only_store_is_a_problem(examine, file, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, _: path != file)  # chmod would not stop root
    status, line = examine()
    assert line.startswith(f"PROBLEM  store: {file} is read-only")
    assert status == 1
