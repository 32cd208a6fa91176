"""Settings as they are read from a file."""

import pytest

from monitor.common.errors import UsageError
from monitor.settings import MqttSettings, load_settings


@pytest.mark.parametrize(
    "typed",
    ["card", "[card]", "\n  - ./card/", "{spec: card}", "[{name: a, spec: ../etc/card}]"],
)
def test_a_relative_source_follows_the_settings_file(tmp_path, typed):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/a.yaml").write_text(f"sources: {typed}")
    (source,) = load_settings(tmp_path / "etc/a.yaml").sources
    assert (tmp_path / source.spec.get_secret_value()).resolve() == tmp_path / "etc/card"


def test_devices_addresses_and_flags_are_left_as_typed(tmp_path):
    (tmp_path / "a.yaml").write_text(
        "sources: [mic, 'mic:USB', /card, {spec: 'https://a//b', ca_file: ca.pem}]"
    )
    sources = load_settings(tmp_path / "a.yaml").sources
    specs = [source.spec.get_secret_value() for source in sources]
    assert specs == ["mic", "mic:USB", "/card", "https://a//b"]
    assert sources[-1].ca_file == tmp_path / "ca.pem"
    (flagged,) = load_settings(tmp_path / "a.yaml", sources=["card"]).sources
    assert flagged.spec.get_secret_value() == "card"


@pytest.mark.parametrize("content", [b"", b"\n", b" \r\n", b"\xef\xbb\xbf\r\n"])
def test_an_empty_password_file_is_refused(tmp_path, content):
    (tmp_path / "password").write_bytes(content)
    with pytest.raises(UsageError, match="password is empty"):
        MqttSettings(password_file=tmp_path / "password").secret("UNSET")


@pytest.mark.parametrize("typed", [r"a\udcff", r"a\0", "a" * 70_000], ids=["bytes", "nul", "long"])
@pytest.mark.parametrize(
    "line", ['username: "{}"', 'birdnet_topic: "{}"', 'url: "mqtt://{}@host"', 'password: "{}"']
)
def test_text_that_mqtt_cannot_carry_is_refused(tmp_path, line, typed):
    (tmp_path / "a.yaml").write_text(f"mqtt:\n  {line.format(typed)}")
    with pytest.raises(UsageError, match=line.partition(":")[0]):
        load_settings(tmp_path / "a.yaml").mqtt.secret("UNSET")
