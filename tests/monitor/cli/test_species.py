"""`songpost models species`"""

import pytest

from tests.monitor.zoo.classifiers import GERMAN, write_birdnet
from tests.support import replay, songpost, write
from tests.toys import hum

NORTH = ("--latitude", 50, "--longitude", 5)


@pytest.fixture
def species(tmp_path, hub):
    hub.serve_birdnet(*write_birdnet(tmp_path), de=GERMAN)
    songpost("models", "pull", "birdnet-2.4")
    return lambda *flags, **options: songpost(
        "models", "species", "--model", "birdnet-2.4", *flags, **options
    )


def test_the_likeliest_come_first_and_follow_place_and_week(species):
    assert species(*NORTH, "--date", "2026-07-01", "--format", "csv").stdout.splitlines() == [
        "scientific_name,common_name,occurrence",
        "Apus apus,Common Swift,1.0",
        "Tyto alba,Barn Owl,0.9",
        "Turdus merula,Eurasian Blackbird,0.5",
    ]
    assert "Swift" not in species(*NORTH, "--week", 1).stdout
    assert "Swift" in species(*NORTH, "--week", -1).stdout
    assert "Blackbird" not in species("--latitude", -30, "--longitude", 5).stdout
    assert "Blackbird" not in species(*NORTH, "--min-occurrence", 0.6).stdout
    assert "3 species in all" in species().stderr


def test_a_list_in_any_language_serves_as_a_species_list(tmp_path, species):
    listed = species(*NORTH, "--week", 1, "--format", "list", "--language", "de").stdout
    assert listed == "Tyto alba_Schleiereule\nTurdus merula_Amsel\n"
    (tmp_path / "list.txt").write_text(listed)
    audio = write(tmp_path / "a.wav", hum(0.8), 8000)
    (report,) = replay(audio, "--model", "birdnet-2.4", "--species-list", tmp_path / "list.txt")
    assert len(report["detections"]) == 2


@pytest.mark.parametrize(
    "flags", [("--week", 52), ("--week", 0), ("--week", 1, "--date", "2026-07-01")]
)
def test_an_unclear_week_is_refused(flags):
    assert "--week" in songpost("models", "species", *flags, status=2).stderr


def test_the_starter_has_none_outside_its_region():
    done = songpost("models", "species", "--latitude", 42, "--longitude", -76, "--format", "list")
    assert not done.stdout
    assert "`songpost setup`" in done.stderr
