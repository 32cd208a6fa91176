"""`songpost setup`, against a hub on loopback."""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest

from monitor.audio.decode import read_audio
from monitor.models.bundle import installed_folder
from monitor.settings import default_settings_file, load_default_settings
from tests.monitor.zoo.classifiers import GERMAN, write_birdnet
from tests.support import (
    Process,
    Pulse,
    free_port,
    program,
    replay,
    shared,
    songpost,
    until,
    write,
)
from tests.toys import hum

JURA = ("--latitude", 46.7, "--longitude", 5.9)


@pytest.fixture
def setup(tmp_path, hub, monkeypatch):
    """Runs it on a machine with no microphone, and gives what it said. `answers` are typed."""
    hub.serve_birdnet(*write_birdnet(tmp_path), de=GERMAN)
    (tmp_path / "alsa.conf").touch()
    (tmp_path / "card").mkdir()
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(tmp_path / "alsa.conf"))

    def run(*flags, answers=None, status=0):
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{a}\n" for a in answers or ())))
        scripted = ("--yes", "--source", "card") if answers is None else ()
        return songpost("setup", *scripted, *flags, cwd=tmp_path, status=status).stderr

    return run


def names(*arguments):
    return [each["common_name"] for report in replay(*arguments) for each in report["detections"]]


def test_after_yes_a_bare_replay_follows_place_week_and_language(tmp_path, setup):
    assert "CC BY-NC-SA 4.0" in setup(*JURA, "--language", "de")
    summer = write(tmp_path / "20250701_050000.wav", hum(0.8), 8000)
    winter = write(tmp_path / "20250101_050000.wav", hum(0.8), 8000)
    assert names(summer) == ["Amsel", "Mauersegler", "Schleiereule"]
    assert names(winter) == ["Amsel", "Schleiereule"]
    assert "Amsel" in songpost("models", "species").stdout


def test_real_birdnet_names_the_birds_of_sapsucker_woods_in_french(tmp_path, hub, setup):
    folder = shared("corpus/soundscapes/sapsucker")
    assert "SSW54.opus,140.0,145.0,Contopus virens" in (folder / "annotations.csv").read_text()
    hub.serve_real_birdnet(fr="Contopus virens_Pioui de l'Est\n")
    setup("--latitude", 42.48, "--longitude", -76.45, "--language", "fr")
    wave = read_audio(folder / "SSW54.opus").samples[48_000 * 135 : 48_000 * 150, 0]
    assert set(names(write(tmp_path / "SSW_20170701_060000.wav", wave))) == {"Pioui de l'Est"}
    assert not names(write(tmp_path / "SSW_20170201_060000.wav", wave))  # it winters in the tropics


def test_each_question_is_asked_until_it_is_understood(tmp_path, setup):
    answers = ["Paris", "46,7 5,9", "German", "xx", "nowhere", "'card'", "http://a", "pi@hub:1884"]
    said = setup(answers=[*answers, "p#ss: wörd", "y", "perhaps", "", "de", "n"])
    assert said.count("error: ") == 5
    assert "wörd" not in said
    settings = load_default_settings()
    assert (settings.place[:2], settings.language) == ((46.7, 5.9), "de")
    assert settings.sources[0].spec.get_secret_value() == str(tmp_path / "card")
    assert settings.mqtt.url.get_secret_value() == "mqtt://pi@hub:1884"
    assert settings.mqtt.password.get_secret_value() == "p#ss: wörd"
    assert (settings.mqtt.allow_cleartext, settings.model) == (True, "birdnet-2.4")
    assert default_settings_file().stat().st_mode & 0o777 == 0o600


def test_a_no_calls_nobody_and_says_what_the_starter_means(hub, setup):
    said = setup(answers=["", "", "", "", "no", ""])
    assert not hub.requests
    assert "warning: mic: " in said
    assert "no place is set" in said
    assert load_default_settings().model == "starter"
    outside = setup("--model", "starter", "--latitude", 42, "--longitude", -76)
    assert "only the birds of Europe" in outside


def test_with_no_network_it_keeps_the_starter_and_the_answers(hub, setup, monkeypatch):
    with monkeypatch.context() as offline:
        offline.setenv("SONGPOST_ZENODO_URL", f"http://127.0.0.1:{free_port()}")
        assert "run `songpost setup` again" in setup(*JURA, "--language", "de")
    assert load_default_settings().model == "starter"
    setup()
    settings = load_default_settings()
    assert (settings.model, settings.language, settings.latitude) == ("birdnet-2.4", "de", 46.7)
    hub.requests.clear()
    written = default_settings_file().read_bytes()
    setup()
    assert not hub.requests
    assert default_settings_file().read_bytes() == written


def test_missing_translations_are_fetched_without_touching_the_model(tmp_path, setup):
    setup()
    shutil.rmtree(tmp_path / "share/songpost/names")
    manifest = installed_folder() / "birdnet-2.4/manifest.json"
    manifest.write_text(manifest.read_text() + "\n")
    fitted = manifest.read_bytes()
    setup("--language", "de")
    assert "Amsel" in songpost("models", "species").stdout
    assert manifest.read_bytes() == fitted


@pytest.mark.parametrize(("locale", "language"), [("de_AT.UTF-8", "de_at"), ("cy_GB.UTF-8", None)])
def test_the_machines_language_is_taken_if_there_are_names(setup, monkeypatch, locale, language):
    monkeypatch.setenv("LC_ALL", locale)
    setup()
    assert load_default_settings().language == language


@pytest.mark.parametrize("edit", ["{}# mine\n", "{}min_confidence: 0.8\n", "station: mine\n"])
def test_an_edited_file_is_never_overwritten(setup, edit):
    setup("--model", "starter")
    path = default_settings_file()
    edited = edit.format(path.read_text())
    path.write_text(edited)
    said = setup(*JURA, "--mqtt", "mqtts://me:hunter2@hub")
    assert path.read_text() == edited
    assert "  model: birdnet-2.4\n" in said
    assert "  latitude: 46.7\n" in said
    assert "hunter2" not in said


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--latitude", 46), "both"),
        (("--latitude", 146, "--longitude", 5), "latitude"),
        (("--language", "German"), "code"),
        (("--model", "birdnet"), "did you mean"),
        (("--timezone", "Paris"), "Europe/Paris"),
        (("--mqtt", "mqtt://me:hunter2@hub"), "in clear"),
        (("--source", "rtsp://me:hunter2@camera/a"), "in clear"),
    ],
)
def test_a_bad_flag_is_one_line_and_changes_nothing(hub, setup, flags, cause):
    (line,) = setup(*flags, status=2).splitlines()
    assert cause in line
    assert "hunter2" not in line
    assert not hub.requests
    assert not default_settings_file().exists()


def test_a_script_that_asks_for_a_language_with_no_names_fails(setup):
    assert "choose from de" in setup("--language", "xx", status=2)
    assert not default_settings_file().exists()


def test_with_nobody_to_answer_nothing_is_accepted(hub, setup):
    assert "--yes" in setup(answers=[], status=2)
    assert not hub.requests


def test_a_bundles_folder_is_found_again_from_elsewhere(setup, toy):
    setup("--model", "toy")
    assert load_default_settings().model == toy


def test_the_microphones_level_is_shown(tmp_path, new_user, running):
    pulse = running(Pulse(tmp_path))
    noise = write(tmp_path / "noise.wav", np.random.default_rng(0).normal(0, 0.1, 48_000 * 60))
    player = [program("paplay"), "-d", "mic", noise]
    running(Process(player, tmp_path / "player.log", env=pulse.env))
    until(lambda: pulse.run(["pactl", "list", "short", "sink-inputs"]).stdout)
    flags = ("--yes", "--model", "starter", "--source", "mic:testmic")
    said = songpost("setup", *flags, env=pulse.env).stderr
    assert float(re.search(r"hears: .* level (\S+) dBFS", said)[1]) == pytest.approx(-20, abs=4)


def test_the_unit_runs_this_installation_and_keeps_an_edit(tmp_path, setup, broker, heard, running):
    config = tmp_path / "my 100% own/songpost.yaml"
    flags = ("--model", "starter", "--config", config, "--mqtt", broker.url, "--systemd")
    setup(*flags, "--station", "Garden")
    unit = tmp_path / "config/systemd/user/songpost.service"
    checked = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True)
    assert (checked.returncode, checked.stderr) == (0, b"")
    values = dict(re.findall(r"(?m)^(\w+)=(.*)", unit.read_text().replace("%%", "%")))
    assert values["Environment"] == f'"XDG_DATA_HOME={os.environ["XDG_DATA_HOME"]}"'
    command = [*shlex.split(values["ExecStart"]), "--port", "0"]
    station = running(Process(command, tmp_path / "station.log"))
    health = until(lambda: heard.on("/health"))[0]
    assert (health["station"], health["status"]) == ("garden", "ok")
    assert "`songpost setup`" in health["notes"][0]
    assert station.stop() == 0
    edited = unit.read_text() + "Nice=5\n"
    unit.write_text(edited)
    assert f"you have edited {unit}" in setup(*flags)
    assert unit.read_text() == edited
