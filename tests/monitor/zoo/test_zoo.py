"""Importing, pulling and fitting published models."""

import hashlib
import io
import json
import os
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from monitor.audio.decode import read_audio
from monitor.models.bundle import Bundle, Graph
from monitor.models.sessions import CPU, open_session
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings
from tests.support import birdnet, replay, shared, song, songpost, write
from tests.toys import MAY_DAY_S, hum, write_graph

SHAPES = {
    "birdnet-2.4": (
        144_000,
        "Dog_Dog\r\nThinornis dubius_Little Ringed Plover\r\nAcris gryllus_Southern Cricket Frog\r\n",
        1 / (1 + np.exp(-0.8)),
    ),
    "birdnet-3.0": (
        160_000,
        "\ufeffidx;sci_name;com_name\n0;Canis lupus;Wolf\n1;Thinornis dubius;Little Ringed Plover\n2;Bufo bufo;Toad\n",
        0.8,
    ),
    "perch-2": (160_000, "inat2024_fsd50k\nAccordion\nThinornis dubius\nBufo bufo\n", 1 / 3),
}


def published(folder, kind):
    size, labels, _ = SHAPES[kind]
    (folder / "labels.txt").write_text(labels)
    return write_graph(
        folder / "model.onnx", size, [1, 1, 1], outputs=("embedding", "label")
    ), folder / "labels.txt"


@pytest.mark.parametrize("kind", SHAPES)
def test_each_family_reports_only_its_birds_under_songposts_names(tmp_path, kind):
    model, labels = published(tmp_path, kind)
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
    ) == (False, 0, 1, True)


def test_a_model_that_does_not_fit_is_refused_and_leaves_nothing(tmp_path):
    model, labels = published(tmp_path, "perch-2")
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


@pytest.fixture
def hub(tmp_path, running):
    """Lists files as Zenodo and Hugging Face do, and breaks off each first download halfway."""

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            files, start = server.files, int(self.headers.get("Range", "bytes=0-")[6:-1])
            if "/api/records/" in self.path:
                listing = {
                    "files": [
                        {
                            "key": name,
                            "size": len(data),
                            "checksum": f"md5:{hashlib.md5(data).hexdigest()}",
                            "links": {"self": f"{url}/{name}"},
                        }
                        for name, data in files.items()
                    ]
                }
            elif "/api/models/" in self.path:
                listing = [
                    {
                        "path": name,
                        "size": len(data),
                        "oid": hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest(),
                    }
                    for name, data in files.items()
                ]
                listing[0]["lfs"] = {"oid": hashlib.sha256(next(iter(files.values()))).hexdigest()}
            else:
                listing = None
                server.starts.append(start)
            content = (
                json.dumps(listing).encode()
                if listing
                else next(data for name, data in files.items() if self.path.endswith(name))[start:]
                + server.damage
            )
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content if listing or start else content[: len(content) // 2])

    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    url = f"http://127.0.0.1:{server.server_port}"
    server.starts, server.damage, server.close = [], b"", server.shutdown
    server.env = {
        **os.environ,
        "SONGPOST_ZENODO_URL": url,
        "HF_ENDPOINT": url,
        "XDG_DATA_HOME": str(tmp_path / "home"),
    }
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return running(server)


def test_pull_resumes_checks_the_checksum_and_shows_the_licence(tmp_path, hub):
    model, labels = published(tmp_path, "perch-2")
    hub.files, hub.damage = (
        {
            "full/perch_v2_fp32.onnx": model.read_bytes(),
            "full/perch_v2_labels.txt": labels.read_bytes(),
        },
        b"!",
    )
    assert "checksum" in songpost("models", "pull", "perch-2", env=hub.env, status=1).stderr
    hub.damage = b""
    assert "Apache-2.0" in songpost("models", "pull", "perch-2", env=hub.env).stderr
    assert [bool(start) for start in hub.starts] == [False, True] * 3
    listed = {
        line.split()[0]: line
        for line in songpost("models", "list", env=hub.env).stdout.splitlines()
    }
    assert ["installed" in listed[name] for name in ("starter", "perch-2", "birdnet-2.4")] == [
        True,
        True,
        False,
    ]
    assert (
        replay(write(tmp_path / "a.wav", hum(0.8), 8000), "--model", "perch-2", env=hub.env)[0][
            "model"
        ]
        == "perch-2"
    )


def test_real_birdnet_is_pulled_matches_its_own_interpreter_and_follows_place_and_season(
    tmp_path, hub
):
    weights, labels, archive = birdnet("*Model_FP32.tflite"), birdnet("*Labels.txt"), io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        for path, name in (
            (weights, "audio-model.tflite"),
            (birdnet("*MData*"), "meta-model.tflite"),
            (labels, "labels/en_us.txt"),
        ):
            packed.write(path, name)
    hub.files = {"BirdNET_v2.4_tflite.zip": archive.getvalue()}
    songpost("models", "pull", "birdnet-2.4", env=hub.env)
    folder = tmp_path / "home/songpost/models/birdnet-2.4"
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
    np.testing.assert_array_equal(
        open_session(weights.parent, Graph(name="own", file=weights.name), CPU).run(
            [wave.reshape(5, -1)]
        ),
        windows,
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
