"""`songpost models fit`"""

from pathlib import Path

import numpy as np
import pytest

from monitor.models.bundle import STARTER, Bundle
from tests.support import replay, songpost, write
from tests.toys import hum


def test_fit_sets_the_gate_and_with_annotations_calibrates(tmp_path, toy):
    peaks = np.linspace(0.2, 0.95, 150)
    write(tmp_path / "audio/a.wav", hum(*peaks), 8000)
    songpost("models", "fit", toy, tmp_path / "audio")
    manifest = Bundle.load(Path(toy)).manifest
    assert (manifest.gate_threshold, manifest.calibrated) == (pytest.approx(0.5, abs=0.01), False)
    (tmp_path / "audio/a.txt").write_text("250\t750\tTurdus merula\n")
    songpost(
        "models",
        "fit",
        toy,
        tmp_path / "audio",
        "--annotations",
        tmp_path / "audio/a.txt",
        "--out",
        tmp_path / "copy",
    )
    assert Bundle.load(tmp_path / "copy").manifest.calibrated
    assert (
        95
        <= sum(
            bool(each["detections"])
            for each in replay(tmp_path / "audio", "--model", tmp_path / "copy")
        )
        <= 103
    )


def test_no_bundle_is_written_over_an_input(tmp_path, toy):
    (tmp_path / "link").symlink_to(toy)
    (tmp_path / "labels.txt").write_text("Parus major\nPica pica\n")
    before = Bundle.load(Path(toy))
    imported = ("import", "--as", "onnx", "--labels", "labels.txt")
    for arguments in (
        ("fit", "toy", "audio", "--out", "link"),
        (*imported, "link/only.onnx", "--out", "toy"),
        (*imported, "other.onnx", "--join", "toy", "--out", "./link/"),
    ):
        assert "the input" in songpost("models", *arguments, cwd=tmp_path, status=2).stderr
    assert Bundle.load(Path(toy)) == before


def test_the_starter_is_not_fitted_in_place_under_another_name(tmp_path):
    (tmp_path / "link").symlink_to(STARTER)
    assert "--out" in songpost("models", "fit", tmp_path / "link", tmp_path, status=2).stderr
