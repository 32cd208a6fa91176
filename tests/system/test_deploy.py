"""The unit, the Compose files and Mosquitto's settings in deploy/."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from contextlib import closing

import yaml

from monitor.mqtt.broker import Broker
from monitor.mqtt.connection import connect
from monitor.settings import MqttSettings, load_settings
from tests.support import ROOT, Listener, Mosquitto, program, until

DEPLOY = ROOT / "deploy"


def unit_values():
    values = defaultdict(list)
    for key, value in re.findall(r"(?m)^(\w+)=(.*)", (DEPLOY / "songpost.service").read_text()):
        values[key] += value.split()
    return values


def compose_station(name="compose.yaml"):
    return yaml.safe_load((DEPLOY / name).read_text())["services"]["station"]


def test_the_systemd_unit_verifies(tmp_path):
    unit = tmp_path / "songpost.service"
    unit.write_text(
        (ROOT / "deploy/songpost.service")
        .read_text()
        .replace("ExecStart=/opt/songpost/bin/songpost", f"ExecStart={sys.executable}")
    )
    done = subprocess.run(
        [program("systemd-analyze"), "verify", unit], capture_output=True, text=True
    )
    assert (done.returncode, "songpost" in done.stderr) == (0, False), done.stderr


def test_compose_publishes_ports_on_loopback_only():
    services = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"].values()
    assert [port.split(":")[0] for service in services for port in service["ports"]] == [
        "127.0.0.1"
    ] * 2


def test_the_unit_loads_each_driver_whose_devices_it_allows():
    unit = unit_values()
    assert {"char-alsa", "char-nvidia*"} <= set(unit["DeviceAllow"])
    loaders = {f"modprobe@{driver}.service" for driver in ("snd", "nvidia", "nvidia_uvm")}
    assert loaders <= set(unit["Wants"]) & set(unit["After"])


def test_the_unit_looks_for_models_where_the_manual_has_them_pulled():
    (home,) = re.findall(r"--home-dir (\S+) --create", (ROOT / "docs/how-to/deploy.md").read_text())
    assert f"HOME={home}" in unit_values()["Environment"]


def test_compose_sees_later_microphones_pulled_models_and_a_gpu():
    station = compose_station()
    assert "devices" not in station
    assert {"/dev/snd:/dev/snd", "station:/data"} <= set(station["volumes"])
    assert station["device_cgroup_rules"] == ["c 116:* rw"]
    assert "HOME=/data" in (DEPLOY / "Dockerfile").read_text()
    with_gpu = compose_station("compose.cuda.yaml")
    assert "cuda" in with_gpu["build"]["args"]["EXTRAS"]
    assert with_gpu["deploy"]["resources"]["reservations"]["devices"][0]["driver"] == "nvidia"


def test_composes_station_may_log_in_to_its_broker(monkeypatch):
    station = compose_station()
    for name, value in {**station["environment"], "SONGPOST_MQTT_PASSWORD": "secret"}.items():
        monkeypatch.setenv(name, value)
    url = station["command"][station["command"].index("--mqtt") + 1]
    assert Broker.of(MqttSettings(url=url)).login == ("garden", "secret")


def test_a_station_keeps_its_messages_for_as_long_as_the_broker_may_not_have_saved_them():
    text = (DEPLOY / "mosquitto/mosquitto.conf").read_text()
    (interval_s,) = re.findall(r"(?m)^autosave_interval (\d+)", text)
    assert load_settings(DEPLOY / "songpost.yaml").mqtt.broker_autosave_s == int(interval_s)


def test_home_assistant_may_read_the_stations_and_no_message_causes_a_save(tmp_path, running):
    broker = running(Mosquitto.deployed(tmp_path))
    home_assistant = running(Listener(broker.port, "homeassistant"))
    own_topics = ["homeassistant/device/songpost_garden/config", "songpost/garden/mic/last"]
    with closing(connect(Broker.of(MqttSettings(url=broker.login("garden"))), "test")) as garden:
        garden.subscribe(["homeassistant/status"])
        garden.publish([(topic, json.dumps(topic)) for topic in own_topics], {}, retain=True)
        until(lambda: [each.topic for each in home_assistant.messages] == own_topics)
        home_assistant.client.publish("homeassistant/status", "online", 1)
        until(lambda: garden.poll(0.1) or garden.inbox)
    assert not (tmp_path / "mosquitto.db").exists()
