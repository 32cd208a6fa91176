"""Reading the recordings to learn from."""

import re

import pytest

from monitor.common.errors import SongpostError
from monitor.common.place import Place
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


def test_each_species_of_an_event_is_learnt_with_the_others_as_background(tmp_path):
    write(tmp_path / "a.wav", hum(0.5), 8000)
    (tmp_path / "a.txt").write_text(
        "0\t1\tParus major; EUMA\n1\t2\tTurdus merula, Amsel\n2\t3\tStrix aluco (song)\n"
    )
    found = read_recordings(tmp_path, birds=True, codes={"euma": "Pica pica"})
    assert [(each.species, each.background) for each in found] == [
        ("Parus major", ("Pica pica",)),
        ("Pica pica", ("Parus major",)),
        ("Turdus merula", ("Amsel",)),
        ("Strix aluco", ()),
    ]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("Parus major, Pica pica;1;2;3", "holds several names"),
        ("Great Tit, Magpie;1;2;3", "holds several names"),
        ("Parus major;1;2;1,550", "could mean 1550 or 1.55"),
        ("Parus major;46:30;2;3", "latitude is '46:30'"),
    ],
)
def test_no_cell_of_a_training_table_is_half_read(tmp_path, caplog, cells, cause):
    write(tmp_path / "a.wav", hum(0.5), 8000)
    (tmp_path / "a.csv").write_text(f"file;species;latitude;longitude;elevation_m\na.wav;{cells}\n")
    with pytest.raises(SongpostError, match="1 bad rows"):
        read_recordings(tmp_path / "a.csv", birds=True)
    assert cause in caplog.text


def test_a_training_table_takes_codes_and_units_and_invents_no_day(tmp_path):
    write(tmp_path / "a.wav", hum(0.5), 8000)
    (tmp_path / "a.csv").write_text(
        "file,primary_label,lat,lon,elevation,date\na.wav,gretit1,33.9 S,18.4 E,1.5 km,May 2013\n"
    )
    (found,) = read_recordings(tmp_path / "a.csv", birds=True, codes={"gretit1": "Parus major"})
    assert (found.species, found.date) == ("Parus major", "May 2013")
    assert found.place == Place(-33.9, 18.4, 1500)
