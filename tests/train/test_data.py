"""Reading the recordings to learn from, and cutting them into folds."""

import re

import numpy as np
import pytest

from monitor.common.errors import SongpostError
from monitor.models.labels import Label
from tests.support import shared, write
from tests.toys import hum
from tests.train.test_training import SPECIES, recordings_of, write_table
from train.data.dataset import choose_labels, read_recordings
from train.data.folds import assign_folds, background_columns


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


@pytest.mark.parametrize(
    ("grouping", "key"),
    [
        ("recordist", lambda row: row.recordist),
        ("individual", lambda row: (row.recordist, row.species, row.date)),
    ],
)
def test_folds_keep_a_group_on_one_side_and_are_stratified(grouping, key, monkeypatch):
    monkeypatch.setattr("train.data.dataset._check", lambda _: None)
    rows = read_recordings(shared("corpus/species/train.csv"), birds=True)
    folds = assign_folds(rows, choose_labels(rows, None, 8), 8, grouping)
    assert len({(key(row), fold) for row, fold in zip(rows, folds, strict=True)}) == len(
        set(map(key, rows))
    )
    moorhens = np.bincount(folds[[row.species == "Gallinula chloropus" for row in rows]])
    assert moorhens.min() > 0.6 * moorhens.mean()


def test_background_species_are_found_under_any_of_their_names(tmp_path):
    heard = ("Common Blackbird, Song Thrush", "Parus major;grey heron", "['Turdus merula']", "")
    rows = [
        row | {"background_species": names}
        for row, names in zip(recordings_of(SPECIES[0], 4), heard, strict=True)
    ]
    table = write_table(tmp_path / "a.csv", rows, ("scientific_name", "background_species"))
    labels = [
        Label(scientific_name=scientific, common_name=common)
        for scientific, common in (
            ("Turdus merula", "Eurasian Blackbird"),
            ("Parus major", "Great Tit"),
            ("Ardea cinerea", "Gray Heron"),
        )
    ]
    assert background_columns(read_recordings(table, birds=True), labels) == [[0], [1, 2], [0], []]
