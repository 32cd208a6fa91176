"""`songpost models import`"""

import numpy as np
import pytest

from monitor.models.bundle import Bundle
from monitor.models.model import Model
from monitor.zoo.importing import GATE_THRESHOLD
from monitor.zoo.label_files import read_labels
from tests.monitor.zoo.classifiers import SHAPES, write_classifier
from tests.support import replay, song, songpost, write
from tests.toys import hum, write_graph


@pytest.mark.parametrize("kind", SHAPES)
def test_each_preset_reports_only_its_birds_under_songposts_names(tmp_path, kind):
    model, labels = write_classifier(tmp_path, kind)
    songpost("models", "import", model, "--as", kind, "--labels", labels, "--out", tmp_path / "out")
    (report,) = replay(
        write(tmp_path / "a.wav", hum(0.8), 8000),
        "--model",
        tmp_path / "out",
        "--min-confidence",
        0,
    )
    assert [(each["scientific_name"], each["confidence"]) for each in report["detections"]] == [
        ("Charadrius dubius", pytest.approx(SHAPES[kind][2], abs=0.01))
    ]
    manifest = Bundle.load(tmp_path / "out").manifest
    assert (
        manifest.calibrated,
        manifest.gate_threshold,
        len(manifest.gates),
        bool(manifest.speech),
    ) == (False, GATE_THRESHOLD, 1, True)


def test_a_model_that_does_not_fit_is_refused_and_leaves_nothing(tmp_path):
    model, labels = write_classifier(tmp_path, "perch-2")
    arguments = ("--labels", labels, "--out", tmp_path / "out")
    assert (
        "160000 samples"
        in songpost("models", "import", model, "--as", "birdnet-2.4", *arguments, status=1).stderr
    )
    assert (
        "--rate-hz"
        in songpost("models", "import", model, "--as", "onnx", *arguments, status=2).stderr
    )
    assert (
        "whole ONNX"
        in songpost("models", "import", labels, "--as", "perch-2", *arguments, status=1).stderr
    )
    labels.write_text("Parus major\nPica pica\n")
    assert (
        "there are 2 labels"
        in songpost("models", "import", model, "--as", "perch-2", *arguments, status=1).stderr
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["labels.txt", "model.onnx"]


def test_any_onnx_model_joins_the_starters_ensemble(tmp_path):
    (tmp_path / "labels.txt").write_text("Strix aluco_Tawny Owl\nParus major_Great Tit\n")
    model = write_graph(tmp_path / "m.onnx", 32_000, [0, 0], bias=3)
    songpost(
        "models",
        "import",
        model,
        "--as",
        "onnx",
        "--rate-hz",
        16_000,
        "--labels",
        tmp_path / "labels.txt",
        "--join",
        "starter",
        "--out",
        tmp_path / "out",
    )
    (report,) = replay(
        write(tmp_path / "a.wav", song()), "--model", tmp_path / "out", "--min-confidence", 0
    )
    scores = {each["common_name"]: each["confidence"] for each in report["detections"]}
    assert (len(scores), report["members"][-1]) == (49, "onnx")
    assert (scores["Tawny Owl"], scores["Great Tit"]) == pytest.approx(
        (0.953, 0.953 / sum(Bundle.load(tmp_path / "out").manifest.weights)), abs=0.02
    )
    assert scores["Zitting Cisticola"] > 0.7


@pytest.mark.parametrize(
    ("names", "common_name"),
    [
        (("Water Rail", "Water Rail"), "Water Rail"),
        (("squeal", "song"), "Rallus aquaticus"),
        (("Squeal", "Kip"), "Rallus aquaticus"),
        (("squeal", "Water Rail"), "Water Rail"),
        (("Water Rail (alarm call)", "Water Rail song"), "Water Rail"),
    ],
)
def test_a_species_on_several_outputs_has_one_name(tmp_path, names, common_name):
    (tmp_path / "labels.txt").write_text("".join(f"Rallus aquaticus_{name}\n" for name in names))
    assert [label.common_name for label in read_labels(tmp_path / "labels.txt")] == [
        common_name
    ] * 2


@pytest.mark.parametrize(
    ("activation", "expected"), [("sigmoid", [0.5, 0.6, 0.7]), ("softmax", [0.8, 0.7, 0.9])]
)
def test_a_species_on_several_outputs_is_reported_from_any(tmp_path, activation, expected):
    labels = tmp_path / "labels.txt"
    labels.write_text("Pica pica_song\nParus major\nPica pica_call\nNoise\nPica pica_alarm\n")
    graph = write_graph(tmp_path / "m.onnx", 16_000, [0] * 5)
    flags = ("--rate-hz", 16_000, "--activation", activation, "--out", tmp_path / "out")
    songpost("models", "import", graph, "--as", "onnx", "--labels", labels, *flags)
    model = Model(Bundle.load(tmp_path / "out"))
    outputs = [[0.5, 0.1, 0.2, 0.1, 0.1], [0, 0.1, 0.6, 0.2, 0.1], [0.1, 0.1, 0.1, 0, 0.7]]
    scores = model.by_label(model.manifest.members[0], np.array(outputs, np.float32))
    assert scores == pytest.approx(np.column_stack([expected, [0.1] * 3]))
