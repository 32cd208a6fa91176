"""The settings of alerts and BirdWeather, as people type them."""

import pytest

from monitor.common.errors import UsageError
from monitor.settings import load_settings


@pytest.fixture
def load(tmp_path):
    def settings(text):
        (tmp_path / "songpost.yaml").write_text(text, encoding="utf-8")
        return load_settings(tmp_path / "songpost.yaml")

    return settings


@pytest.mark.parametrize(
    "typed",
    ["22:00-07:00", "22-7", "22.00 \u2013 7.00", "10pm to 7 a.m.", "22h-7h00", "['22:00', 0700]"],
)
def test_quiet_hours(load, typed):
    assert load(f"alerts:\n  quiet_hours: {typed}").alerts.quiet_hours == "22:00-07:00"


@pytest.mark.parametrize(
    "line",
    [
        "quiet_hours: 22:00",
        "quiet_hours: 7-7",
        "digest_at: 25:00",
        "digest_at: 7.5",
        "digest_at: 0pm",
    ],
)
def test_a_time_that_is_none_is_refused(load, line):
    with pytest.raises(UsageError, match=r"like 2\d:00"):
        load(f"alerts:\n  {line}")


@pytest.mark.parametrize(
    "typed", ["[a://1, b://2]", "{urls: [a://1, ' b://2 ', a://1]}", "\n  urls: a://1, b://2"]
)
def test_urls_stay_secret(load, typed):
    alerts = load(f"alerts: {typed}").alerts
    assert [url.get_secret_value() for url in alerts.urls] == ["a://1", "b://2"]
    assert "://" not in repr(alerts)


def test_a_token_is_beside_the_settings_and_goes_nowhere_in_clear(load, tmp_path):
    assert load("birdweather: {token_file: token}").birdweather.token_file == tmp_path / "token"
    with pytest.raises(UsageError, match="must begin with https://"):
        load("birdweather: {url: 'http://birdweather.invalid'}")
