"""`songpost run` with a real microphone, camera, stream and folder."""

import json
import os
import shutil
import signal
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from tests.support import (
    Process,
    Pulse,
    free_port,
    is_open,
    program,
    request,
    song,
    songpost,
    until,
    write,
)
from tests.system.support import configured, species, stored
from tests.toys import hum


@pytest.fixture
def pulse(tmp_path, running):
    return running(Pulse(tmp_path))


def test_a_recording_played_into_a_microphone_is_named_on_mqtt(tmp_path, pulse, station, heard):
    path = write(tmp_path / "song.wav", np.tile(song(), 2))
    daemon = station("--source", "mic:testmic", env=pulse.env)
    until(lambda: heard.state().get("state") == "listening")
    pulse.run([program("paplay"), "-d", "mic", path], check=True)
    until(lambda: species(heard))
    assert daemon.stop() == 0
    until(lambda: heard.texts("/status") == ["online", "offline"])
    assert set(species(heard, "songpost/garden/mic")) == {"Cisticola juncidis"}
    assert "Zitting Cisticola" in daemon.output
    # ONNX Runtime's GPU wheel lists CUDA as available on any machine.
    has_cuda = shutil.which("nvidia-smi") and find_spec("cupy")
    provider = "CUDAExecutionProvider" if has_cuda else "CPUExecutionProvider"
    assert {health["provider"] for health in heard.on("/health")} == {provider}
    assert ("on the CPU" in daemon.output) == (not has_cuda)
    assert stored(tmp_path / "data") == heard.on("/detections")


def test_a_microphone_that_is_late_dead_hung_or_removed(pulse, station, heard, toy):
    pulse.kill()
    daemon = station("--source", "mic:testmic", "--model", toy, env=pulse.env)
    until(lambda: "no microphone is called" in (heard.state().get("problem") or ""))
    pulse.start()
    until(lambda: heard.state()["signal"] == "silent")
    assert "silence" in heard.on("/health")[-1]["problems"][0]
    pulse.send(signal.SIGSTOP)
    until(lambda: heard.state()["state"] == "down")
    pulse.send(signal.SIGCONT)
    until(lambda: heard.state()["state"] == "listening")
    pulse.run(["pactl", "unload-module", "2"], check=True)  # PulseAudio moves the stream to `other`
    until(
        lambda: "cannot open" in (heard.state()["problem"] or "") or heard.state()["restarts"] > 6
    )
    assert heard.state()["state"] == "down"
    assert daemon.stop(signal.SIGINT) == 0
    summaries = until(lambda: heard.texts("/status")[-1] == "offline" and heard.on("/summary"))
    assert sum(each["lost_s"] for each in summaries) > 6
    assert sum(each["dead_s"] for each in summaries) >= 5


def test_no_microphone_and_no_portaudio_get_one_line(tmp_path):
    (tmp_path / "alsa.conf").touch()
    env = {
        **os.environ,
        "ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf"),
        "PULSE_SERVER": "unix:/nowhere",
    }
    assert songpost("run", env=env, status=1).stderr.startswith("error: no microphone was found")
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    (line,) = songpost(
        "run", env={**env, "PYTHONPATH": str(tmp_path)}, status=1
    ).stderr.splitlines()
    assert "libportaudio2" in line


def test_a_camera_that_freezes_dies_and_returns_at_another_rate(tmp_path, station, heard, running):
    port = free_port()
    (tmp_path / "m.yml").write_text(
        f"rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\nrtmp: false\nhls: false\nwebrtc: false\nsrt: false\npaths: {{a: {{}}, b: {{}}}}\n"
    )
    server = running(
        Process([program("mediamtx"), tmp_path / "m.yml"], tmp_path / "rtsp.log", cwd=tmp_path)
    )
    until(lambda: is_open(port))

    def camera(path, name, options=""):
        sound = write(tmp_path / f"{name}.wav", song(name))
        return running(
            Process(
                [
                    program("ffmpeg"),
                    "-re",
                    "-stream_loop",
                    "-1",
                    "-i",
                    sound,
                    *f"{options} -c:a aac -f rtsp -rtsp_transport tcp rtsp://127.0.0.1:{port}/{path}".split(),
                ],
                tmp_path / "ffmpeg.log",
            )
        )

    first = camera("a", "Cisticola juncidis")
    camera("b", "Streptopelia decaocto")
    daemon = station(
        *configured(tmp_path, log_format="json"),
        *(f"--source=rtsp://admin:hunter2@127.0.0.1:{port}/{path}?token=hunter2" for path in "ab"),
    )
    until(lambda: species(heard, "/stream") and species(heard, "/stream-2"))
    first.send(signal.SIGSTOP)
    until(lambda: heard.state()["state"] == "down")
    assert heard.state(1)["state"] == "listening"
    first.kill()
    server.kill()
    until(lambda: heard.state(1)["state"] == "down")
    server.start()
    until(lambda: is_open(port))
    camera("a", "Tringa nebularia", "-ar 32000 -ac 2")
    until(lambda: "Tringa nebularia" in species(heard, "/stream"))
    assert set(species(heard, "/stream-2")) == {"Streptopelia decaocto"}
    arguments = Path(f"/proc/{daemon.process.pid}/cmdline").read_bytes()
    pages = [request(daemon.port, path)[1] for path in ("/api/stations", "/metrics")]
    assert daemon.stop() == 0
    assert any(
        json.loads(line)["source"] == "stream"
        for line in daemon.output.splitlines()
        if line.startswith("{")
    )
    everything = [
        daemon.output,
        arguments,
        pages,
        [each.payload for each in heard.messages],
        (tmp_path / "data/songpost.db").read_bytes(),
    ]
    assert "hunter2" not in repr(everything)


def test_an_http_stream_and_one_that_accepts_and_says_nothing(tmp_path, station, heard, toy):
    content = write(tmp_path / "a.wav", hum(0.8, 0.8, 0.8), 8000).read_bytes()

    class Radio(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            for at in range(0, len(content), 4000):
                self.wfile.write(content[at : at + 4000])
                time.sleep(0.25)

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Radio) as radio,
        socket.create_server(("127.0.0.1", 0)) as mute,
    ):
        threading.Thread(target=radio.serve_forever, daemon=True).start()
        daemon = station(
            "--model",
            toy,
            "--source",
            f"http://127.0.0.1:{radio.server_port}/a.wav",
            "--source",
            f"rtsp://127.0.0.1:{mute.getsockname()[1]}/",
        )
        until(lambda: species(heard, "/stream") and heard.state(1)["state"] == "down")
        assert daemon.stop() == 0
        radio.shutdown()


def test_a_folder_is_read_once_across_growth_and_kill_9(tmp_path, station, heard, toy):
    write(tmp_path / "card/20270501_040000.wav", hum(0.8, 0.05, 0.8), 8000)
    (tmp_path / "card/bad.wav").write_bytes(b"x" * 99)
    os.utime(tmp_path / "card/bad.wav", (0, 0))
    daemon = station("--source", tmp_path / "card", "--model", toy, "--timezone", "UTC")
    content = bytearray(write(tmp_path / "b.wav", hum(0.6, 0.7, 0.9)[:-8000], 8000).read_bytes())
    growing = tmp_path / "card/20270501_040100.wav"
    growing.write_bytes(content[:40] + bytes(4) + content[44:120_000])
    until(lambda: len(species(heard)) == 3)
    daemon.kill()
    until(lambda: heard.texts("/status")[-1] == "offline")  # the will
    growing.write_bytes(content)
    daemon.start()
    until(lambda: len({each["id"] for each in heard.on("/detections")}) == 5)
    assert daemon.stop() == 0
    assert [(each["start"][14:19], each["duration_s"]) for each in stored(tmp_path / "data")] == [
        ("00:00", 5),
        ("00:10", 5),
        ("01:00", 5),
        ("01:05", 5),
        ("01:10", 4),
    ]
    assert daemon.output.count("bad.wav") == 1
