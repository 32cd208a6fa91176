"""`songpost run` as a process, with real sources and a real broker."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import soundfile

from tests.support import (
    ROOT,
    Process,
    Pulse,
    free_port,
    is_open,
    isolated,
    program,
    request,
    root,
    song,
    songpost,
    until,
    write,
)
from tests.toys import hum


def species(listener, source=""):
    return [
        each["scientific_name"]
        for report in listener.on(f"{source}/detections")
        for each in report["detections"]
    ]


def stored(folder):
    return [
        json.loads(line) for line in songpost("records", "--data-dir", folder).stdout.splitlines()
    ]


def configured(tmp_path, **settings):
    (tmp_path / "settings.yaml").write_text(json.dumps(settings))
    return "--config", tmp_path / "settings.yaml"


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
    assert "CPUExecutionProvider" in daemon.output or "CUDAExecutionProvider" in daemon.output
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


def test_every_message_follows_its_schema(tmp_path, station, heard, toy, broker):
    sources = [
        {"name": name, "spec": str(write(tmp_path / "a.wav", hum(0.8, 0.05, 0.05, 0.05), 8000))}
        for name in ("pond", "Hecke Süd")
    ]
    mqtt = {"home_assistant": True, "birdnet_topic": "birdnet"}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        settings = configured(
            tmp_path,
            sources=sources,
            mqtt=mqtt,
            latitude=46.123,
            longitude=5.987,
            timezone="Europe/Paris",
        )
        daemon = station(
            *settings, "--model", toy, env={**os.environ, "NOTIFY_SOCKET": str(tmp_path / "notify")}
        )
        until(lambda: len(heard.on("/last")) == 2)
        assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
    heard.client.publish("homeassistant/status", "online", 1)
    until(lambda: len(heard.on("/config")) == 2)
    assert b'songpost_detections_total{source="pond"} 1.0' in request(daemon.port, "/metrics")[1]
    assert (
        "another Songpost"
        in songpost("run", *settings, "--data-dir", tmp_path / "data", status=1).stderr
    )
    assert daemon.stop() == 0
    until(lambda: heard.texts("/status")[-1] == "offline")

    for kind in ("detections", "summary", "sighting", "health", "birdnet"):
        assert heard.on(kind)
        for message in heard.on(kind):
            jsonschema.validate(
                message, json.loads((ROOT / f"docs/schemas/{kind}.json").read_text())
            )
    assert [each["event_type"] for each in heard.on("/sighting")] == ["first_ever"]
    assert len(heard.on("/detections")) == len(heard.on("birdnet")) == 2
    assert datetime.fromisoformat(heard.on("/health")[-1]["sunrise"]).minute % 15 == 0
    assert "46.123" not in repr([each.payload for each in heard.messages])
    entities = heard.on("homeassistant/device/songpost_garden/config")[0]["cmps"].values()
    assert len({each["unique_id"] for each in entities}) == 11
    assert {each["state_topic"] for each in entities if each["name"].endswith("species")} == {
        "songpost/garden/pond/last",
        "songpost/garden/hecke-süd/last",
    }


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


def test_a_full_disk_sheds_clips_keeps_publishing_and_recovers(tmp_path, station, heard, toy):
    root()
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run([program("mount"), "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], check=True)

    def fill():
        with (
            pytest.raises(OSError, match="No space"),
            (disk / "other").open("ab", buffering=0) as file,
        ):
            while True:
                file.write(bytes(4096))

    def is_alarmed():
        return any(
            "without being stored" in problem
            for health in heard.on("/health")[-1:]
            for problem in health["problems"]
        )

    try:
        fill()
        settings = configured(tmp_path, interval_s=1, clips={"keep_speech": True})
        daemon = station(
            *settings,
            "--source",
            write(tmp_path / "a.wav", hum(0.8, seconds=600), 8000),
            "--model",
            toy,
            data=disk / "data",
        )
        until(lambda: is_alarmed() and species(heard))
        (disk / "other").unlink()
        clip = until(lambda: not is_alarmed() and next(disk.rglob("*.flac"), None))
        fill()
        until(lambda: not clip.exists())
        until(lambda: fill() or is_alarmed())
        count = len(species(heard))
        until(lambda: len(species(heard)) > count + 1)
        (disk / "other").unlink()
        until(lambda: not is_alarmed())
        assert daemon.stop() == 0
        until(lambda: heard.texts("/status")[-1] == "offline")
        assert {each["id"] for each in stored(disk / "data")} == {
            each["id"] for each in heard.on("/detections")
        }
        assert all(soundfile.info(path).duration >= 0.1 for path in disk.rglob("*.flac"))
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ("watchdog.HUNG_S = 2; Model.scores = lambda *_: time.sleep(999)", 70),
        ("Model.scores = lambda *_: 1 / 0", 1),
        ("ClipKeeper._work = lambda _: None", 1),
    ],
)
def test_a_hung_or_dead_part_ends_the_process(tmp_path, broker, heard, toy, fault, status):
    imports = "import time; from monitor.station import watchdog; from monitor.models.model import Model; from monitor.station.clips import ClipKeeper; from monitor.cli.main import main"
    arguments = [
        *configured(tmp_path, interval_s=1),
        "--source",
        write(tmp_path / "a.wav", hum(0.8, seconds=600), 8000),
        "--model",
        toy,
        "--mqtt",
        broker.url,
        "--port",
        "0",
        "--data-dir",
        tmp_path / "data",
    ]
    assert (
        subprocess.run(
            [sys.executable, "-c", f"{imports}\n{fault}\nmain()", "run", *arguments],
            capture_output=True,
            timeout=120,
        ).returncode
        == status
    )
    until(lambda: heard.texts("/status")[-1:] == ["offline"])


def test_with_no_broker_the_embedded_one_serves_on_loopback_only(tmp_path, toy):
    write(tmp_path / "a.wav", hum(*[0.8] * 20), 8000)
    output = isolated(
        f"""songpost run --source a.wav --model {toy} --data-dir data >log 2>&1 &
        until grep -q listening log; do sleep 0.2; done
        ss -Hltn | awk '{{print $4}}' | sort
        mosquitto_sub -h 127.0.0.1 -t 'songpost/+/+/detections' -C 2 -v | grep -c Blackbird
        songpost doctor --source a.wav --data-dir data
        kill $!; wait $!""",
        cwd=tmp_path,
    ).stdout
    assert output.split()[:2] == ["127.0.0.1:1883", "127.0.0.1:8470"]
    assert output.split()[2] in "12"
    assert "MQTT 3.1.1" in output


def test_the_demo_reaches_its_subscriber():
    output = isolated("songpost demo --seconds 5").stdout
    assert output.startswith("[synthetic] songpost/synthetic-demo/synthetic/detections")


def test_the_doctor_says_what_is_wrong(tmp_path):
    dead = write(tmp_path / "dead.wav", np.zeros(96_000))
    lines = songpost(
        "doctor", "--source", dead, "--mqtt", f"127.0.0.1:{free_port()}", status=1
    ).stdout.splitlines()
    assert [line.split()[1] for line in lines if line.startswith("PROBLEM")] == [
        "source",
        "broker:",
    ]
    assert any(line.startswith("ok") and "48 species" in line for line in lines)
