"""A station's messages and embedded broker, the demo and the doctor."""

import json
import os
import socket
from datetime import datetime

import jsonschema
import numpy as np

from tests.support import (
    ROOT,
    free_port,
    isolated,
    request,
    songpost,
    until,
    write,
)
from tests.system.support import configured
from tests.toys import hum


def test_every_message_follows_its_schema(tmp_path, station, heard, toy, broker):
    sources = [
        {"name": name, "spec": str(write(tmp_path / "a.wav", hum(0.95, 0.05, 0.05, 0.05), 8000))}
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
        told = list(iter(lambda: systemd.recv(99), b"READY=1"))
        assert told[0].startswith(b"EXTEND_TIMEOUT_USEC=")  # for the warm-up
        assert systemd.recv(99) == b"WATCHDOG=1"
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


def test_the_demo_reaches_its_subscriber_and_leaves_a_free_port_1883_alone():
    done = isolated("songpost demo --seconds 5")
    assert done.stdout.startswith("[synthetic] songpost/synthetic-demo/synthetic/detections")
    assert "broker at 127.0.0.1:" in done.stderr
    assert ":1883" not in done.stderr
    assert "Traceback" not in done.stderr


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
