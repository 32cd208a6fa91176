"""Regions, species lists and thresholds."""

import pytest

from monitor.common.errors import UsageError
from monitor.common.text import read_text
from monitor.models.bundle import Region
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings
from tests.support import songpost, write
from tests.toys import analyse, bundle, confidences, entry, hum


def test_outside_its_region_a_bundle_reports_presence_only(tmp_path, caplog):
    model = bundle(tmp_path, region=Region(name="Fiji", south=-21, west=176, north=-12, east=-178))
    inside, outside = (
        analyse(hum(0.8), 8000, Settings(model=model, latitude=-17, longitude=east))[0]
        for east in (-179, 10)
    )
    assert inside.detections
    assert (outside.detections, outside.presence) == ([], pytest.approx(0.8))
    assert "`songpost setup`" in caplog.text


def test_valid_utf_8_is_never_read_as_another_encoding(tmp_path):
    text = (
        "file,scientific_name,common_name,recordist\n"
        "train/Parus_major/XC1.opus,居挥踞跨居挥踞跨居挥踞,Great Tit,A\n"
    ) + "train/Turdus_merula/XC2.opus,Turdus merula,Eurasian Blackbird,B\n" * 4
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    assert read_text(tmp_path / "a.csv") == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "Parus major_Mésange charbonnière\r\n\r\n",
        "great tit\n",
        "n;Scientific name\n1;Parus\xa0major\n",
        '"Parus major";;\n',
    ],
)
def test_species_lists_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "list.txt").write_bytes(text.encode(encoding))
    model = bundle(tmp_path / "toy", [entry(tmp_path / "toy", "both", [1, 1])])
    assert confidences(
        analyse(hum(0.8), 8000, Settings(model=model, species_list=tmp_path / "list.txt"))
    ) == [{"Great Tit": 0.8}]


def test_a_misspelt_species_is_named_with_its_nearest_match(tmp_path, toy):
    (tmp_path / "list.txt").write_text("Parus major\nTurdus merola\n")
    with pytest.raises(UsageError, match=r"'Turdus merola'.*'Turdus merula'"):
        Analyser(Settings(model=toy, species_list=tmp_path / "list.txt"))


def test_thresholds_are_reread_and_a_bad_edit_changes_nothing(tmp_path, toy):
    path = tmp_path / "thresholds.csv"
    path.write_text("species;threshold\nTurdus merula;0,75\n")
    species_filter = Analyser(Settings(model=toy, thresholds=path)).species_filter
    assert species_filter.thresholds.tolist() == [0.75, 0.5]
    for text, is_bad in (("Great Tit: 25%\n", False), ("Great Tit, 25\n", True)):
        path.write_text(text)
        species_filter.refresh()
        assert (species_filter.thresholds.tolist(), bool(species_filter.problem)) == (
            [0.5, 0.25],
            is_bad,
        )


def test_a_list_may_hold_several_species_a_line_and_ones_that_the_model_lacks(
    tmp_path, toy, caplog
):
    (tmp_path / "list.txt").write_text("Parus minor, Parus major; Turdus merula\n")
    analyser = Analyser(Settings(model=toy, species_list=tmp_path / "list.txt"))
    assert analyser.species_filter.thresholds.tolist() == [0.5, 0.5]
    assert "does not know 'Parus minor'" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Parus major,0.6\nGreat Tit,0.9\n", "'Parus major' and 'Great Tit' are one species"),
        ("species,threshold\nParus major,0.6\nparus_major,0.9\n", "one species, with two"),
        ("Parus major,0.6\nParus major,0.9\n", "line 2: Parus major already has another"),
        ("Parus major,0.6,0.9\n", "line 1: write a species and a threshold"),
        ("species;threshold\nParus major;-0,5\n", "line 2: write a species and a threshold"),
        ("Parus major, Turdus merula, 0.6\n", "names several species"),
    ],
)
def test_an_unclear_threshold_is_refused(tmp_path, toy, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(UsageError, match=cause):
        Analyser(Settings(model=toy, thresholds=tmp_path / "t.csv"))


def test_a_species_may_have_one_threshold_under_two_names(tmp_path, toy):
    (tmp_path / "t.csv").write_text("Parus major,Great Tit,0.75\nGreat Tit 75 %\n")
    species_filter = Analyser(Settings(model=toy, thresholds=tmp_path / "t.csv")).species_filter
    assert species_filter.thresholds.tolist() == [0.5, 0.75]


def test_a_regional_model_with_no_place_says_what_that_means(tmp_path):
    audio = write(tmp_path / "a.wav", hum(0.1), 8000)
    said = songpost("replay", audio).stderr
    assert "no place is set" in said
    assert "`songpost setup`" in said
    assert "setup" not in songpost("replay", audio, "--latitude", 46, "--longitude", 5).stderr


def test_a_place_that_filters_nothing_is_pointed_out(toy):
    (note,) = Analyser(Settings(model=toy, latitude=46, longitude=5)).species_filter.notes
    assert "no range model" in note
    assert not Analyser(Settings(model=toy)).species_filter.notes
