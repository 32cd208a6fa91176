"""The settings file that commands read when they are given none."""

import pytest

from monitor.common.errors import UsageError
from monitor.common.place import Place
from monitor.settings import default_settings_file, load_default_settings
from tests.support import replay, songpost, write
from tests.toys import hum


@pytest.fixture
def default_file(new_user):
    default_settings_file().parent.mkdir(parents=True)
    return default_settings_file()


def test_the_developers_own_file_is_out_of_the_tests_reach(tmp_path_factory):
    assert default_settings_file().is_relative_to(tmp_path_factory.getbasetemp())
    assert not default_settings_file().exists()


def test_it_is_read_unless_another_is_named_and_flags_win(tmp_path, toy, default_file):
    default_file.write_text(f"model: {toy}\nstation: home\n")
    (tmp_path / "other.yaml").write_text(f"model: {toy}\n")
    audio = write(tmp_path / "a.wav", hum(0.8), 8000)
    assert replay(audio)[0]["station"] == "home"
    assert replay(audio, "--station", "away")[0]["station"] == "away"
    assert replay(audio, "--config", tmp_path / "other.yaml")[0]["station"] == "songpost"
    assert str(default_file) in songpost("replay", audio).stderr


def test_no_output_replaces_it(tmp_path, toy, default_file):
    default_file.write_text(f"model: {toy}\n")
    audio = write(tmp_path / "a.wav", hum(0.8), 8000)
    songpost("replay", audio, "--output", default_file, status=2)
    assert default_file.read_text() == f"model: {toy}\n"


def test_its_place_yields_to_a_recordings_own_and_is_never_mixed_with_flags(default_file):
    default_file.write_text(
        "latitude: 46\nlongitude: 5\nelevation_m: 550\nprefer_recorded_place: true\n"
    )
    kenya = Place(-1, 36)
    assert load_default_settings().place_for(None) == Place(46, 5, 550)
    assert load_default_settings().place_for(kenya) == kenya
    assert load_default_settings(latitude=0.0, longitude=9).place_for(kenya) == Place(0, 9)
    with pytest.raises(UsageError, match="both latitude and longitude"):
        load_default_settings(latitude=42)


def test_the_login_for_its_broker_goes_to_no_other(default_file):
    default_file.write_text("mqtt: {url: 'mqtts://home', username: me, password: secret}\n")
    for url in (None, "mqtts://home"):
        assert load_default_settings(mqtt={"url": url}).mqtt.username == "me"
    other = load_default_settings(mqtt={"url": "mqtts://other"}).mqtt
    assert (other.username, other.password) == (None, None)
