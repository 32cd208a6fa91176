"""The effort that a watched folder counts for triggered and for damaged recordings."""

import numpy as np
import pytest

from tests.monitor.audio.test_triggered import audiomoth, marker, sound
from tests.monitor.station.watch import Watch
from tests.support import write


@pytest.fixture
def watch(tmp_path, monkeypatch, toy):
    own = Watch(tmp_path, monkeypatch, model=toy)
    yield own
    own.kill()


def test_a_triggered_recorders_silences_are_listened_to_even_where_nothing_else_is(watch):
    audiomoth(watch.card / "a.wav", marker(20 * 32), sound(5), marker(35 * 32))
    later = "Recorded at 05:30:00 01/05/2024 (UTC) by AudioMoth"
    audiomoth(watch.card / "b.wav", marker(30 * 32), comment=later)
    watch.settle()
    assert watch.heard() == [(20, 5, 0.9)]
    assert watch.effort() == (90, 0, 0)


def test_damage_is_lost_time(watch):
    noise = np.random.default_rng(0).normal(0, 0.01, 30 * 8000)
    path = write(watch.card / "20270501_040000.flac", noise, 8000)
    content = bytearray(path.read_bytes())
    third = len(content) // 3
    content[third : 2 * third] = bytes(third)
    path.write_bytes(content)
    watch.settle()
    listened_s, dead_s, lost_s = watch.effort()
    assert (listened_s + lost_s, dead_s) == (pytest.approx(30, abs=0.02), 0)
    assert 10 <= lost_s < 12
