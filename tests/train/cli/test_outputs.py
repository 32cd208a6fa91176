"""No training command writes over an input, or over someone's own files."""

import json

import pytest

from tests.support import songpost
from tests.support.training import TINY

TABLES = ("--data", "data/birds.csv", "--noise", "data/noise.csv")
TRAIN = ("train", "data/tiny.yaml", *TABLES, "--out")
FETCH = ("fetch", "--country", "Kenya", "--out")
ABLATE = ("ablate", "rows.yaml", *TABLES, "--test", "data/birds.csv", "--out")
SHEET = ("augmentations", "data/tiny.yaml", *TABLES, "--out")


@pytest.mark.parametrize(
    ("arguments", "own_file"),
    [
        ((*TRAIN, "out"), "out/run.json"),
        ((*TRAIN, "out"), "out/tiny/notes.txt"),
        ((*TRAIN, "out"), "out"),
        ((*FETCH, "out"), "out/train.csv"),
        ((*ABLATE, "out"), "out/first/results.json"),
        ((*SHEET, "notes.csv"), "notes.csv"),
        (("export", "out/run", "--out", "out"), "out/run/run.json"),
    ],
)
def test_an_output_is_refused_and_left_whole(data, tmp_path, monkeypatch, arguments, own_file):
    monkeypatch.setenv("XENO_CANTO_KEY", "key")
    monkeypatch.setenv("SONGPOST_XENO_CANTO_URL", "unused:")
    (tmp_path / "data").symlink_to(data)
    (tmp_path / "rows.yaml").write_text(json.dumps({"rows": {"first": {"recipe": TINY}}}))
    path = tmp_path / own_file
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("file,xc_id,my_notes\n")
    assert "choose another" in songpost(*arguments, cwd=tmp_path, status=2).stderr
    assert path.read_text() == "file,xc_id,my_notes\n"
