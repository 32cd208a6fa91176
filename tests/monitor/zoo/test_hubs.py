"""`songpost models pull`, from a hub on loopback."""

import hashlib
import io
import json
import os
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from monitor.audio.decode import read_audio
from monitor.models.bundle import Bundle, Graph
from monitor.models.onnx_session import CPU
from monitor.models.sessions import open_session
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings
from tests.monitor.zoo.classifiers import write_classifier
from tests.support import birdnet, replay, shared, songpost, write
from tests.toys import MAY_DAY_S, hum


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
    model, labels = write_classifier(tmp_path, "perch-2")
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
    (tmp_path / "home/songpost/models/perch-2/gate.onnx").write_bytes(b"damaged")
    songpost("models", "pull", "perch-2", env=hub.env)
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
