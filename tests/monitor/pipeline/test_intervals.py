"""Cutting audio into intervals and windows."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from monitor.audio.decode import Block
from monitor.pipeline.intervals import Capture, Grid, Origin, WindowPlan
from monitor.pipeline.recordings import cut

GRIDS = [
    Grid(5, 5),
    Grid(6, 1.2),
    Grid(3, 3),
    Grid(0.74304, 0.37152),
    Grid(10, 5),
    Grid(5, 1),
    Grid(6, 5),
]


ORIGIN = Origin("test", "test")


@given(st.sampled_from(GRIDS), st.integers(1, 3200), st.integers(1, 900), st.sampled_from([0, 2]))
def test_windows_cover_the_audio_and_count_for_the_interval_of_their_centre(
    grid, size, block, lead_in_s
):
    ramp = np.arange(size, dtype=np.float32)[:, None]
    window_plan = WindowPlan(5, frozenset([grid]), lead_in_s)
    intervals = list(
        cut(
            (Block(ramp[at : at + block], 100) for at in range(0, size, block)), ORIGIN, window_plan
        )
    )
    assert [each.span for each in intervals] == [
        (at, min(at + 500, size)) for at in range(0, size, 500)
    ]
    assert [each.windows for each in intervals] == [
        each.windows for each in cut([Block(ramp, 100)], ORIGIN, window_plan)
    ]
    covered = np.zeros(size, bool)
    for interval in intervals:
        assert interval.windows[grid] or covered.all()
        for begin, end in interval.windows[grid]:
            np.testing.assert_array_equal(interval.cut((begin, end)), ramp[begin:end])
            covered[begin:end] = True
            if begin > 0 and end < size:
                assert interval.span[0] - 1 <= (begin + end) / 2 <= interval.span[1] + 1
    assert covered.all()


def test_no_window_spans_a_gap_or_a_change_of_rate():
    blocks = [
        Block(np.full((700, 1), 1, np.float32), 100),
        Block(np.full((300, 1), 2, np.float32), 100, gap_s=4),
        Block(np.full((400, 2), 3, np.float32), 200),
    ]
    intervals = list(cut(blocks, ORIGIN, WindowPlan(5, frozenset(GRIDS))))
    assert [(each.offset_s, each.duration_s) for each in intervals] == [
        (0, 5),
        (5, 2),
        (11, 3),
        (14, 2),
    ]
    assert [np.unique(each.audio).tolist() for each in intervals] == [[1], [1], [2], [3]]


def test_a_live_capture_drops_its_oldest_audio():
    capture = Capture(ORIGIN, WindowPlan(5, frozenset(GRIDS[:1])), 100, 1, slack_s=5)
    capture.write(np.arange(6001, dtype=np.float32)[:, None])
    intervals = list(iter(capture.take, None))
    assert [each.offset_s for each in intervals] == [40, 45, 50, 55]
    assert [each.cut(each.span)[0, 0] for each in intervals] == [4000, 4500, 5000, 5500]
