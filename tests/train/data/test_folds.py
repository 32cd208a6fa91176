"""Cutting recordings into folds, and finding their species' columns."""

import numpy as np
import pytest

from monitor.models.labels import Label
from tests.support import shared
from tests.support.training import SPECIES, recordings_of, write_table
from train.data.dataset import read_recordings
from train.data.folds import assign_folds
from train.data.species import background_columns, choose_labels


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
        for row, names in zip(recordings_of(tmp_path, SPECIES[0], 4), heard, strict=True)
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
