"""From unlabelled audio and a teacher to a student's bundle, alone and as a cascade."""

import json
import shutil

import numpy as np
import pytest

from monitor.audio.synthetic import RATE_HZ, verse
from monitor.models.bundle import STARTER, Bundle, Exit, Graph
from monitor.models.labels import Label
from tests import toys
from tests.support import replay, songpost, synthetic_song, write
from tests.support.training import CPU, SONGLESS_VERSE, SPECIES
from train.cli.plan import TeacherFlags, make_plan
from train.engine.batches import Batches
from train.models.losses import UNKNOWN
from train.recipe import load_recipe
from train.run import Run

PLACE = ("--latitude", 48, "--longitude", 5)
SMALL = {
    "front_end": {"bands": 32, "hop_size": 1024},
    "network": {"name": "test_resnet", "pretrained": False},
    "mixing": {"overlays": []},
    "distance": {"probability": 0},
    "optimiser": {"steps": 60, "batch_size": 12, "learning_rate": 0.01},
}


def soundscape(take):
    """Two birds and a pause, of 5 s each."""
    songs = [synthetic_song(name, take, RATE_HZ) for name in SPECIES[:2]]
    return np.concatenate([*songs, np.roll(verse(SONGLESS_VERSE)[:, 0], take)])


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """A run that learnt from the starter's first member, under other terms."""
    folder = tmp_path_factory.mktemp("distil")
    starter = Bundle.load(STARTER)
    shutil.copytree(starter.folder, folder / "teacher", ignore=shutil.ignore_patterns("inception*"))
    first = {"members": starter.manifest.members[:1], "exits": [Exit()], "min_confidence": 0.5}
    terms = {"name": "elder", "licence": "Elder's Licence", "credits": ("The elders",)}
    manifest = starter.manifest.model_validate(dict(starter.manifest) | first | terms)
    Bundle.write(folder / "teacher", manifest)
    for take in range(9):
        write(folder / f"card/{take}.flac", soundscape(take), RATE_HZ)
    (folder / "card/broken.wav").write_bytes(b"RIFF")
    recipe = {"base": "distil", "folds": 3, "every_member": SMALL}
    (folder / "small.yaml").write_text(json.dumps(recipe))
    flags = ("--audio", folder / "card", "--teacher", folder / "teacher", *PLACE)
    command = ("train", folder / "small.yaml", *flags, "--out", folder / "run")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("train.engine.validation.MIXTURE_BATCHES", 1)
        said = songpost(*command).stderr
    assert "broken.wav" in said
    assert "MRR" in said
    write(folder / "later.wav", soundscape(20), RATE_HZ)
    return folder, command


def names(reports):
    return [[each["scientific_name"] for each in report["detections"]] for report in reports]


def test_a_student_of_unlabelled_audio_names_its_birds_under_the_teachers_terms(taught, tmp_path):
    folder, _ = taught
    songpost("export", folder / "run", "--out", tmp_path / "alone", "--licence", "Mine")
    reports = replay(folder / "later.wav", "--model", tmp_path / "alone")
    assert names(reports) == [[SPECIES[0]], [SPECIES[1]], []]
    manifest = Bundle.load(tmp_path / "alone").manifest
    assert [member.name for member in manifest.members] == ["student"]
    assert manifest.licence == "Mine; learnt from elder, so its terms apply: Elder's Licence"
    assert {"Model-labelled by elder", "The elders"} <= set(manifest.credits)
    assert (manifest.calibrated, manifest.region.south, manifest.region.north) == (False, 40, 56)


def test_a_cascade_asks_the_teacher_only_when_the_student_is_unsure(taught, tmp_path, monkeypatch):
    monkeypatch.setattr("monitor.evaluation.calibration.fitting.FEWEST_DETECTIONS", 3)
    folder, _ = taught
    songpost("export", folder / "run", "--out", tmp_path / "both", "--cascade")
    arguments = (folder / "later.wav", "--model", tmp_path / "both")
    reports = replay(*arguments)
    assert names(reports) == [[SPECIES[0]], [SPECIES[1]], []]
    assert ["student"] in [report["members"] for report in reports]
    asked = replay(*arguments, "--exhaustive")
    own = replay(folder / "later.wav", "--model", folder / "teacher")
    assert asked[0]["members"] == ["student", "small-a"]
    confidence = own[0]["detections"][0]["confidence"]
    assert asked[0]["detections"][0]["confidence"] == pytest.approx(confidence, abs=0.001)


def test_the_teacher_scores_each_file_once(taught, monkeypatch):
    monkeypatch.delattr("train.data.teacher.TeacherCache._score")
    assert "nothing left to train" in songpost(*taught[1]).stderr


def toy_teacher(folder):
    """Its intervals are 2 s. It hears a blackbird in any sound, and a tit half as well."""
    labels = (*toys.LABELS, Label(scientific_name="Pica pica", common_name="Magpie"))
    labels += (Label(scientific_name="Struthio camelus", common_name="Ostrich"),)
    member = toys.entry(folder, "only", [1, 0.5, 0, 1], window_s=2)
    toys.write_graph(folder / "range.onnx", 3, [1, 1, 1, 0])
    range_model = Graph(name="range", file="range.onnx")
    return toys.bundle(folder, [member], labels=labels, interval_s=2, range_model=range_model)


def test_the_teacher_shows_where_a_focal_bird_sings_and_what_else_does(tmp_path):
    for take in range(2):
        wave = toys.hum(0.01, 0.01, 0.01, 0.8 - take / 100, 0.01, seconds=2)
        write(tmp_path / f"birds/Turdus merula/{take}.wav", wave, 8000)
    write(tmp_path / "birds/Parus major/0.wav", toys.hum(0.02), 8000)
    (tmp_path / "list.txt").write_text("Turdus merula\nParus major\n")
    flags = TeacherFlags(toy_teacher(tmp_path / "teacher"))
    recipe = {
        "base": "distil",
        "every_member": {"mixing": {"overlays": [], "short_probability": 0}},
    }
    (tmp_path / "a.yaml").write_text(json.dumps(recipe))
    recipe = load_recipe(str(tmp_path / "a.yaml"))
    plan = make_plan(recipe, [tmp_path / "birds"], None, tmp_path / "list.txt", teaching=flags)
    (member,) = plan.recipe.members
    assert member.front_end.window_s == 2
    blackbirds = np.array([each.species == "Turdus merula" for each in plan.recordings])
    drawn = Batches(Run(tmp_path, plan), member, blackbirds, CPU).draw(20, np.random.default_rng(0))
    rows = [row for row, recording in enumerate(drawn.foregrounds) if recording is not None]
    assert (np.abs(drawn.chunks[rows]).mean(axis=1) > 10_000).all()
    np.testing.assert_allclose(drawn.targets["teacher"][rows], [[0.4, 0.8]] * len(rows), atol=0.03)
    assert drawn.targets["species"][rows].tolist() == [[UNKNOWN, 1]] * len(rows)


def test_the_place_chooses_the_species_and_a_student_alone_drops_those_never_heard(tmp_path):
    for take in range(3):
        write(tmp_path / f"card/{take}.wav", toys.hum(0.9, 0.6 + take / 10, seconds=4), 8000)
    recipe = {"base": "distil", "folds": 2, "every_member": SMALL}
    (tmp_path / "a.yaml").write_text(json.dumps(recipe))
    command = ("train", tmp_path / "a.yaml", "--out", tmp_path / "run", "--max-steps", 1)
    assert "--data" in songpost(*command, status=2).stderr
    command += ("--audio", tmp_path / "card")
    assert "--teacher" in songpost(*command, status=2).stderr
    command += ("--teacher", toy_teacher(tmp_path / "teacher"))
    assert "--latitude" in songpost(*command, status=2).stderr
    assert "recipe distil" in songpost("train", "gate", *command[2:], *PLACE, status=2).stderr
    songpost(*command, *PLACE)
    for flags, expected in (
        ([], ["Turdus merula"]),
        (["--cascade"], ["Parus major", "Pica pica", "Turdus merula"]),
    ):
        songpost("export", tmp_path / "run", "--out", tmp_path / "b", "--fit-intervals", 2, *flags)
        labels = Bundle.load(tmp_path / "b").manifest.labels
        assert [label.scientific_name for label in labels] == expected
        reports = replay(tmp_path / "card/0.wav", "--model", tmp_path / "b", *PLACE)
        assert [report["duration_s"] for report in reports] == [2] * 4
    assert names(reports)[0] == ["Turdus merula"]
