"""Choosing a microphone by its name."""

import tempfile
from pathlib import Path

import pytest

from monitor.audio import portaudio
from monitor.audio.portaudio import choose, pin_of


def test_a_microphone_is_found_by_name_under_any_card_number():
    devices = [
        {"name": name}
        for name in (
            "HDA Intel: Analog (hw:0,0)",
            "USB Mic: Audio (hw:3,0)",
            "USB Mic Pro: Audio (hw:2,0)",
        )
    ]
    assert choose(devices, "USB Mic: Audio (hw:1,0)") is devices[1]
    with pytest.raises(LookupError, match="several"):
        choose(devices, "usb")
    with pytest.raises(LookupError, match="no microphone is called"):
        choose(devices[:1], "usb")


@pytest.fixture
def plugged(tmp_path, monkeypatch):
    """Lays out identical USB microphones as Linux does, by card number, and lists their devices."""

    def plug(ports):
        cards = Path(tempfile.mkdtemp(dir=tmp_path))
        monkeypatch.setattr(portaudio, "CARDS", cards)
        for number, port in ports.items():
            (cards / f"{port}:1.0").mkdir()
            (cards / f"{port}:1.0/modalias").write_text("usb:v0D8Cp0014d0100")
            (cards / f"card{number}").mkdir()
            (cards / f"card{number}/device").symlink_to(cards / f"{port}:1.0")
        return [{"name": f"USB Mic: Audio (hw:{number},0)"} for number in ports]

    return plug


def test_a_twin_never_takes_the_place_of_one_that_is_unplugged(plugged):
    first, _ = devices = plugged({1: "1-1", 2: "1-2"})
    pin = pin_of(choose(devices, first["name"]))
    with pytest.raises(LookupError, match="no twin may take its place"):
        choose(plugged({1: "1-2"}), first["name"], pin=pin)
    devices = plugged({1: "1-2", 2: "1-1"})
    assert choose(devices, first["name"], pin=pin) is devices[1]


def test_twins_are_listed_and_chosen_by_their_ports(plugged):
    devices = plugged({1: "1-1", 2: "1-2"})
    with pytest.raises(LookupError, match=r"several.*\(port 1-2\)"):
        choose(devices, "USB Mic")
    assert choose(devices, "USB Mic (port 1-2)") is devices[1]
    with pytest.raises(LookupError, match="no microphone is called"):
        choose(plugged({2: "1-1"}), "USB Mic (port 1-2)")


def test_a_twin_in_the_settings_keeps_the_card_number_binding():
    with pytest.raises(LookupError, match="no microphone is called"):
        choose([{"name": "USB Mic: Audio (hw:92,0)"}], "USB Mic: Audio (hw:91,0)", has_twin=True)
