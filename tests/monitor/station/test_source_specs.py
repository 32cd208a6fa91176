"""Sources as they are built from the settings. None of them is opened."""

import pytest

from monitor.audio.portaudio import Pin
from monitor.common.errors import UsageError
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings, SourceSettings
from monitor.station.clock import Clock
from monitor.station.source_specs import build_sources, feed_of


@pytest.mark.parametrize(
    "spec",
    [
        "rtsp://me:secret@camera.invalid/a",
        "HTTP://me:se@cret@localhost.invalid/a",
        "http://localhost:secret@camera.invalid/a",
        "rtsp://camera.invalid/user=me&password=secret",
        "http://camera.invalid/a.cgi?usr=me&pwd=secret",
    ],
)
def test_a_password_in_clear_needs_the_users_word(spec):
    with pytest.raises(UsageError, match="in clear"):
        feed_of(SourceSettings(spec=spec))
    assert feed_of(SourceSettings(spec=spec, allow_cleartext=True))


@pytest.mark.parametrize(
    "spec",
    [
        "rtsps://me:secret@camera.invalid/a",
        "http://me:secret@[::1]:81/a",
        "rtsp://camera.invalid/a?bypass=1",
    ],
)
def test_any_other_address_needs_none(spec):
    assert feed_of(SourceSettings(spec=spec))


def test_which_twin_a_source_had_is_known_after_a_restart(store, toy):
    settings = Settings(model=toy, sources=["mic:USB (hw:1,0)", "mic:USB (hw:2,0)"])
    window_plan = Analyser(settings).window_plan

    def microphones():
        return [each._feed for each in build_sources(settings, window_plan, Clock(), store)]

    first, second = microphones()
    assert first.has_twin and second.has_twin
    first.on_pin(Pin("usb", "1-1"))
    assert [each.pin for each in microphones()] == [Pin("usb", "1-1"), None]
