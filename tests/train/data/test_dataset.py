"""Reading the recordings to learn from."""

import re

import pytest

from monitor.common.errors import SongpostError
from tests.support import write
from tests.toys import hum
from train.data.dataset import read_recordings


def test_each_layout_of_users_data_gives_the_same_species(tmp_path):
    for name in (
        "folders/Parus_major/1.wav",
        "clef/train_audio/gretit1/XC1.ogg",
        "scapes/dawn.wav",
    ):
        write(tmp_path / name, hum(0.5), 8000, None)
    (tmp_path / "clef/train_metadata.csv").write_text(
        "primary_label,scientific_name,author,license,filename\ngretit1,Parus major,Someone,CC0,gretit1/XC1.ogg\n"
    )
    (tmp_path / "scapes/dawn.Table.1.selections.txt").write_text(
        "Selection\tBegin Time (s)\tEnd Time (s)\tSpecies\n1\t1\t3\tGRTI\n"
    )
    (tmp_path / "plain.csv").write_text(
        "File;Scientific name\nfolders\\Parus_major\\1.wav;parus major\n"
    )
    found = [
        read_recordings(tmp_path / name, birds=True, codes={"grti": "Parus major"})
        for name in ("folders", "clef/train_metadata.csv", "scapes", "plain.csv")
    ]
    assert [(row.species, row.span_s) for (row,) in found] == [
        ("Parus major", span_s) for span_s in (None, None, (1, 3), None)
    ]


def test_every_bad_row_is_named(tmp_path, caplog):
    write(tmp_path / "good.wav", hum(0.5), 8000)
    (tmp_path / "bad.wav").write_text("no")
    (tmp_path / "a.csv").write_text(
        "file,scientific_name,latitude,longitude\nmissing.wav,A a,,\ngood.wav,A a,1,2\nbad.wav,A a,,\ngood.wav,,,\ngood.wav,A a,99,0\n"
    )
    with pytest.raises(SongpostError, match="4 bad rows of 5"):
        read_recordings(tmp_path / "a.csv", birds=True)
    assert re.findall(r"line (\d)", caplog.text) == ["2", "4", "5", "6"]
