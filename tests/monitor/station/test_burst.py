"""Streams that open with old audio. Each sample's value is the time at which it was heard."""

import numpy as np
import pytest

from monitor.audio.decode import Block
from monitor.common.errors import SongpostError
from monitor.station.burst import BurstFilter

RATE_HZ = 100


def connection(opened_s, old_s, live_s, speed=1000.0):
    """Blocks of 0.1 s with their arrivals. The old ones come at `speed` times their own pace."""
    for number in range(round(10 * (old_s + live_s))):
        begin_s = opened_s - old_s + number / 10
        times_s = begin_s + np.arange(RATE_HZ // 10) / RATE_HZ
        arrival_s = max(begin_s + 0.1, opened_s + (number + 1) / 10 / speed)
        yield Block(times_s[:, None], RATE_HZ), arrival_s


def passed(burst, arrivals):
    return [heard for block, now_s in arrivals for heard in burst.feed(block, now_s)]


@pytest.mark.parametrize(("old_s", "speed"), [(0, 1000), (4, 1000), (10, 2), (60, 5), (300, 1000)])
def test_audio_passes_once_and_at_its_own_time(old_s, speed):
    heard = passed(BurstFilter(997.05), connection(1000, old_s, 20, speed))
    times_s = np.concatenate([each.block.samples[:, 0] for each in heard])
    assert times_s[0] == pytest.approx(max(997.05, 1000 - old_s), abs=0.02)
    assert times_s[-1] == pytest.approx(1020, abs=0.02)
    assert np.diff(times_s) == pytest.approx(1 / RATE_HZ)
    ends_s = [each.block.samples[-1, 0] for each in heard]
    assert [each.end_s for each in heard] == pytest.approx(ends_s, abs=0.02)


def test_a_file_of_unknown_length_gives_nothing():
    burst = BurstFilter(0)
    assert passed(burst, connection(1000, 30, 0)) == []
    assert burst.was_never_live


@pytest.mark.parametrize("speed", [3, 1000])
def test_a_stream_that_never_slows_is_refused(speed):
    with pytest.raises(SongpostError, match="it is a recording"):
        passed(BurstFilter(0), connection(1000, 900, 0, speed))
