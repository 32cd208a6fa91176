"""The guard on outputs."""

from pathlib import Path

import pytest

from monitor.common.errors import UsageError
from monitor.formats.destination import check_replay_output
from monitor.formats.outputs import check_files, check_folder, check_own_folder
from monitor.store.database import Store
from tests.support import songpost, write
from tests.toys import hum


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("card").mkdir()
    Path("card/truth.csv").write_text("file,scientific_name\n")
    Path("linked").symlink_to("card")
    Path("hard.csv").hardlink_to("card/truth.csv")
    Path("sheet.xlsx").write_bytes(b"PK\3\4\0")
    Store(Path("data")).close()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("linked/truth.csv", "the input"),
        ("data/../card/truth.csv", "the input"),
        ("new/../card/truth.csv", "the input"),
        ("hard.csv", "the input"),
        ("data/songpost.db", "the store"),
        ("data/songpost.db-wal", "the store"),
        ("data/clips/table.csv", "the store"),
        ("card/new.WAV", "a recording"),
        ("sheet.xlsx", "another kind of file"),
        ("card", "a folder"),
    ],
)
def test_a_file_is_refused_with_its_cause(name, cause):
    with pytest.raises(UsageError, match=cause):
        check_files({"--output": Path(name)}, ["card/truth.csv"])


def test_an_earlier_table_may_be_replaced_but_not_by_two_outputs():
    check_files({"--report": Path("card/truth.csv"), "--output": Path("data/may.csv")})
    with pytest.raises(UsageError, match="also the file of --report"):
        check_files({"--report": Path("card/new"), "--output": Path("linked/new")})


def test_a_folder_that_is_replaced_may_not_hold_an_input():
    check_folder("--out", Path("linked"), ["card/truth.csv"])
    with pytest.raises(UsageError, match="the input"):
        check_folder("--out", Path("linked"), ["card/truth.csv"], is_replaced=True)


def test_a_working_folder_holds_only_songposts_files():
    Path("card/marker").touch()
    check_own_folder(Path("card"), "marker", ["*.csv"])
    with pytest.raises(UsageError, match="your own files"):
        check_own_folder(Path("card"), "marker", ["*.jsonl"])


def test_a_summary_in_a_folder_replaces_only_a_summary():
    Path("card/species.csv").write_text("Parus major\n")
    with pytest.raises(UsageError, match="not a summary"):
        check_replay_output(Path("card"), True, "csv", "species", ["a.wav"], [])


def test_replay_spares_its_recording_its_settings_and_a_folder_named_like_its_journal(toy):
    write(Path("a.wav"), hum(0.8), 8000).rename("camera.bin")
    Path("own.yaml").write_text("min_confidence: 0.5\n")
    Path("job.resume").mkdir()
    Path("job.resume/notes.txt").write_text("mine")
    spared = [Path(name) for name in ("camera.bin", "own.yaml", "job.resume/notes.txt")]
    before = [path.read_bytes() for path in spared]
    arguments = ("replay", "camera.bin", "--model", toy, "--config", "own.yaml", "--output")
    for output in ("card/../camera.bin", "own.yaml", "job"):
        assert "choose another" in songpost(*arguments, output, status=2).stderr
    assert [path.read_bytes() for path in spared] == before
