"""Imported models are found by name."""

import shutil

import pytest

from monitor.models.bundle import Bundle, find_bundle
from monitor.models.languages import installed_languages
from tests.monitor.zoo.classifiers import GERMAN, write_birdnet
from tests.support import replay, songpost, write
from tests.toys import hum, write_graph


@pytest.fixture
def imported(tmp_path, new_user):
    model, _, labels = write_birdnet(tmp_path)

    def run(*flags, **options):
        arguments = (model, "--as", "birdnet-2.4", "--labels", labels, *flags)
        return songpost("models", "import", *arguments, cwd=tmp_path, **options).stderr

    return run


@pytest.mark.parametrize(
    ("flags", "name"), [((), "birds"), (("--name", "mine"), "mine"), (("--out", "mine"), "mine")]
)
def test_it_is_found_from_any_folder_even_beside_one_of_its_name(tmp_path, imported, flags, name):
    assert imported(*flags).endswith(f"--model {name}\n")
    audio = write(tmp_path / "elsewhere" / name / "a.wav", hum(0.8), 8000)
    assert replay(audio, "--model", name, cwd=tmp_path / "elsewhere")[0]["model"] == name
    assert f"\n{name} " in songpost("models", "list").stdout


def test_the_makers_own_model_takes_the_name_of_a_pulled_one(tmp_path, imported):
    write_graph(tmp_path / "birds.onnx", 144_000, [1] * 6522)
    (tmp_path / "birds.txt").write_text("Parus major_Great Tit\n" * 6522)
    assert imported().endswith("--model birdnet-2.4\n")


def test_a_name_stays_with_its_first_folder_while_that_exists(tmp_path, imported):
    imported("--out", "a/mine")
    assert imported("--out", "b/mine").endswith(f"--model {tmp_path}/b/mine\n")
    assert find_bundle("mine").resolve() == tmp_path / "a/mine"
    shutil.rmtree(tmp_path / "a")
    imported("--out", "b/mine")
    assert find_bundle("mine").resolve() == tmp_path / "b/mine"


def test_installing_under_a_name_never_replaces_the_users_folder(tmp_path, imported):
    imported("--out", "a/mine")
    before = Bundle.load(tmp_path / "a/mine")
    imported("--name", "mine", "--activation", "softmax")
    assert Bundle.load(tmp_path / "a/mine") == before
    assert Bundle.load(find_bundle("mine")).manifest != before.manifest


@pytest.mark.parametrize("name", ["starter", "../up", ".hidden"])
def test_a_name_that_cannot_be_found_again_is_refused(imported, name):
    assert "cannot be a model's name" in imported("--name", name, status=2)


def test_translations_are_installed_with_it(tmp_path, imported):
    (tmp_path / "labels").mkdir()
    assert "no translations" in imported("--translations", "labels")
    (tmp_path / "labels/BirdNET_GLOBAL_6K_V2.4_Labels_de.txt").write_text(GERMAN)
    imported("--translations", "labels")
    assert installed_languages() == ["de"]


def test_a_range_model_of_other_species_is_refused(tmp_path, imported):
    (tmp_path / "other.txt").write_text("Pica pica\nParus major\nSitta europaea\n")
    flags = ("--range-model", "range.onnx", "--range-labels", "other.txt")
    assert "knows none" in imported(*flags, status=1)
