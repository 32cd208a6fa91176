"""`songpost models pull`, from a hub on loopback."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from monitor.audio.decode import read_audio
from monitor.models.bundle import Bundle, Graph, installed_folder
from monitor.models.onnx_session import CPU
from monitor.models.sessions import open_session
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings
from monitor.zoo.catalogue import CATALOGUE
from tests.monitor.zoo.classifiers import GEOMODEL_LABELS, write_birdnet, write_range_model
from tests.support import birdnet, replay, shared, songpost, write
from tests.support.hub import BIRDNET_ZIP
from tests.toys import MAY_DAY_S, hum, write_graph

TAXONOMY = """species_code,sci_name,com_name,common_name_pt,common_name_pt_PT,common_name_zh-CN
eurbla,Turdus merula,Eurasian Blackbird,melro,melro-preto,欧乌鸫
comswi,Apus apus,Common Swift,andorinhão,,
"""
LABELS = {
    "birdnet-3.0": TAXONOMY.replace("sci_name,com_name", "scientific_name,common_name")
    + "brnowl,Tyto alba,Barn Owl,,,\n",
    "perch-2": "inat2024_fsd50k\nTurdus merula\nApus apus\nTyto alba\n",
}


def serve_small(hub, kind, folder):
    """Small files under the names of a model's own."""
    model = write_graph(folder / "model.onnx", 160_000, [1, 0.9, 0.8], outputs=("label",))
    parts = [
        model.read_bytes(),
        LABELS[kind].encode(),
        write_range_model(folder).read_bytes(),
        GEOMODEL_LABELS.encode(),
        TAXONOMY.encode(),
    ]
    for download, content in zip(CATALOGUE[kind].downloads, parts, strict=False):
        hub.files[Path(download.path).name] = content


def pin_what_is_served(hub, kind, monkeypatch):
    downloads = tuple(
        each._replace(sha256=hashlib.sha256(hub.files[Path(each.path).name]).hexdigest())
        for each in CATALOGUE[kind].downloads
    )
    monkeypatch.setitem(CATALOGUE, kind, replace(CATALOGUE[kind], downloads=downloads))


def test_pull_resumes_checks_the_hubs_checksum_and_shows_the_licence(tmp_path, hub):
    hub.serve_birdnet(*write_birdnet(tmp_path))
    hub.breaks_off = True
    hub.damage = b"!"
    assert "checksum" in songpost("models", "pull", "birdnet-2.4", status=1).stderr
    hub.damage = b""
    assert "CC BY-NC-SA 4.0" in songpost("models", "pull", "birdnet-2.4").stderr
    starts = [start for path, start in hub.requests if path.endswith(BIRDNET_ZIP)]
    assert [bool(start) for start in starts] == [False, True] * 2
    (installed_folder() / "birdnet-2.4/gate.onnx").write_bytes(b"damaged")
    songpost("models", "pull", "birdnet-2.4")
    listed = dict(line.split()[:2] for line in songpost("models", "list").stdout.splitlines())
    assert (listed["birdnet-2.4"], listed["perch-2"]) == ("installed", "can")
    assert [path.name for path in installed_folder().iterdir()] == ["birdnet-2.4"]


@pytest.mark.parametrize("kind", LABELS)
def test_a_file_that_is_not_the_pinned_one_is_refused(tmp_path, hub, kind):
    serve_small(hub, kind, tmp_path)
    assert "checksum" in songpost("models", "pull", kind, status=1).stderr
    assert not (installed_folder() / kind).exists()


@pytest.mark.parametrize("kind", LABELS)
def test_geomodel_filters_by_place_and_week_and_names_come_along(tmp_path, hub, monkeypatch, kind):
    serve_small(hub, kind, tmp_path)
    pin_what_is_served(hub, kind, monkeypatch)
    assert "lacks 1 of the species" in songpost("models", "pull", kind).stderr

    def named(file, latitude, *flags):
        audio = write(tmp_path / file, hum(0.8), 8000)
        place = ("--latitude", latitude, "--longitude", 5)
        (report,) = replay(audio, "--model", kind, "--min-confidence", 0.1, *place, *flags)
        return [each["common_name"] for each in report["detections"]]

    owl = "Barn Owl" if kind == "birdnet-3.0" else "Tyto alba"  # which Geomodel lacks here
    assert named("20250701_050000.wav", 50) == ["Eurasian Blackbird", "Common Swift", owl]
    assert named("20250101_050000.wav", 50) == ["Eurasian Blackbird", owl]
    assert named("undated.wav", -30) == ["Common Swift", owl]
    assert named("undated.wav", 50, "--language", "pt-PT") == ["melro-preto", "andorinhão", owl]


def test_each_hub_is_asked_at_its_own_paths_and_perch_has_no_dft(tmp_path, hub, monkeypatch):
    for kind in LABELS:
        serve_small(hub, kind, tmp_path)
        pin_what_is_served(hub, kind, monkeypatch)
        songpost("models", "pull", kind)
    assert {path for path, _ in hub.requests} >= {
        "/records/24362980/files/BirdNET+_V3.0_Global_12K_FP32.onnx",
        "/tphakala/Perch-v2-Models/resolve/main/full/perch_v2_no_dft_fp32.onnx",
        "/birdnet-team/geomodel/releases/download/v3.0.4/BirdNET+_Geomodel_V3.0.4_Global_14K_Labels.txt",
    }


def test_real_birdnet_is_pulled_matches_its_own_interpreter_and_follows_place_and_season(
    tmp_path, hub
):
    weights = birdnet("*Model_FP32.tflite")
    labels = birdnet("*Labels.txt")
    hub.serve_real_birdnet()
    songpost("models", "pull", "birdnet-2.4")
    folder = installed_folder() / "birdnet-2.4"
    assert not Bundle.load(folder).manifest.range_model.pools_weeks
    assert Bundle.load(folder).manifest.members[0].file.endswith(".onnx")

    wave = read_audio(shared("corpus/soundscapes/sapsucker/SSW50.opus")).samples[48_000 * 300 :, 0][
        : 48_000 * 15
    ]
    interpreter, windows = Interpreter(str(weights)), []
    interpreter.allocate_tensors()
    for window in wave.reshape(5, 1, -1):
        interpreter.set_tensor(0, window)
        interpreter.invoke()
        windows.append(interpreter.get_tensor(interpreter.get_output_details()[0]["index"])[0])
    np.testing.assert_allclose(
        open_session(weights.parent, Graph(name="own", file=weights.name), CPU).run(
            [wave.reshape(5, -1)]
        ),
        windows,
        atol=1e-3,
    )
    names = [line.partition("_")[2] for line in labels.read_text().splitlines()]
    reports = replay(
        write(tmp_path / "a.wav", wave, subtype="FLOAT"),
        "--model",
        folder,
        "--min-confidence",
        0,
        "--device",
        "cpu",
    )
    for report, own in zip(reports, (windows[:2], windows[2:3], windows[3:]), strict=True):
        theirs = dict(zip(names, 1 / (1 + np.exp(-np.max(own, axis=0))), strict=True))
        assert (
            max(
                abs(each["confidence"] - theirs[each["common_name"]])
                for each in report["detections"]
            )
            < 0.001
        )
        assert not {"Dog", "Human vocal", "Spring Peeper", "Coyote"} & {
            each["common_name"] for each in report["detections"]
        }

    analyser = Analyser(Settings(model=str(folder), latitude=52, longitude=5))
    may, december = (
        {
            label.common_name
            for label, threshold in zip(
                analyser.manifest.labels, analyser.species_filter.at(None, time_s), strict=True
            )
            if threshold < 1
        }
        for time_s in (MAY_DAY_S, MAY_DAY_S + 220 * 86_400)
    )
    assert "Common Swift" in may - december
    assert "Great Tit" in may & december
    assert "Blue Jay" not in may | december
