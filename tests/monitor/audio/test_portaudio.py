"""Choosing a microphone by its name."""

import pytest

from monitor.audio.portaudio import choose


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
