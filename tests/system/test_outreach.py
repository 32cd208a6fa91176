"""Whole processes that send alerts and uploads, to servers on loopback."""

import json
import subprocess
import sys

import pytest

from tests import toys
from tests.monitor.station.watch import wav
from tests.support import SONGPOST, Process, free_port, until
from tests.support.web_service import FakeBirdWeather, Phone


@pytest.fixture
def phone(running):
    return running(Phone())


def settings_file(folder, **settings):
    (folder / "songpost.yaml").write_text(json.dumps(settings))
    return folder / "songpost.yaml"


def test_a_station_sends_no_clip_with_speech_and_publishes_past_a_service_that_hangs(
    station, heard, phone, running, tmp_path
):
    birdweather = running(FakeBirdWeather())
    birdweather.may_answer.clear()
    folder = tmp_path / "birdnet"
    model = toys.bundle(
        folder,
        [toys.entry(folder, "birdnet-2-4", [1, 0], window_s=1)],
        speech=toys.entry(folder, "speech", [1], window_s=1),
        interval_s=1,
        speech_threshold=0.95,
    )
    (tmp_path / "token").write_text(birdweather.TOKEN)
    (tmp_path / "20260501_063000.wav").write_bytes(wav(0.92, 0.01, 0.98, seconds=1))
    config = settings_file(
        tmp_path,
        latitude=46.7,
        longitude=5.9,
        timezone="Europe/Paris",
        clips={"lead_in_s": 0},
        alerts={"urls": [phone.url]},
        birdweather={"token_file": "token", "url": birdweather.url},
    )
    source = tmp_path / "20260501_063000.wav"
    daemon = station("--config", config, "--model", model, "--source", source)
    until(lambda: birdweather.asked and phone.taken and len(heard.on("/detections")) == 2)
    birdweather.may_answer.set()
    assert daemon.process.wait(90) == 0
    (message,) = phone.messages
    assert message["title"] == "New: Eurasian Blackbird at garden"
    assert len(message["attachments"]) == 1
    assert "46.7" not in message["message"]
    assert len(birdweather.soundscapes) == 1
    assert ["soundscapeId" in each for each in birdweather.detections] == [True, False]
    told = (tmp_path / "station.log").read_text() + repr(heard.messages)
    assert phone.TOKEN not in told and birdweather.TOKEN not in told


def test_a_fleets_dashboard_tells_of_a_station_that_has_gone(
    broker, heard, phone, running, tmp_path
):
    heard.client.publish("songpost/marsh/status", "offline", 1, retain=True)
    config = settings_file(tmp_path, alerts={"urls": [phone.url], "trouble_after_s": 1})
    phone.may_answer.clear()
    command = [*SONGPOST, "dashboard", "--config", config, "--mqtt", broker.url]
    command += ["--port", free_port(), "--data-dir", tmp_path / "fleet"]
    dashboard = running(Process(command, tmp_path / "fleet.log"))
    until(lambda: any(b"marsh has been silent" in request.body for request in phone.asked))
    assert dashboard.stop() == 0  # though the service still hangs


def test_no_service_is_imported_until_it_is_turned_on(tmp_path):
    script = f"""if 1:
        import pathlib, sys
        from monitor.settings import Settings
        from monitor.station import clock, outreach, service_checks, station
        from monitor.store.database import Store
        outreach.Outreach(Settings(), Store(pathlib.Path({str(tmp_path)!r})), clock.Clock())
        assert not {{"apprise", "requests"}} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", script], check=True)
