"""Every second is accounted for, through slow analysis, drift and a clock that steps."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.messages import unix_time
from monitor.pipeline.effort import SpanLog, Timeline
from tests.monitor.station.bench import Bench, SetClock
from tests.toys import MAY_DAY_S, hum, report


def totals(summaries):
    return [
        pytest.approx(sum(each[key] for each in summaries), abs=0.1)
        for key in ("analysed_s", "gated_s", "lost_s")
    ]


@given(
    st.floats(0, 60),
    st.lists(
        st.tuples(
            st.sampled_from([0, 0.1, 7, 400, 90_000]),
            st.floats(0.1, 5),
            st.sampled_from(["analysed", "gated", "dead"]),
        ),
        min_size=1,
    ),
)
def test_summaries_tile_the_time(phase_s, intervals):
    summaries, at_s = [], MAY_DAY_S + phase_s
    timeline = Timeline(station="garden", source="mic")
    effort = SpanLog(timeline, lambda minute: summaries.append(minute.summary()))
    effort.move(at_s)
    for gap_s, duration_s, kind in intervals:
        heard = report(0, duration_s=duration_s, gated=kind != "analysed", dead=kind == "dead")
        effort.add_interval(at_s + gap_s, heard, ["bird"], join_s=0.25)
        at_s += gap_s + duration_s
    effort.flush()
    edges = [*(unix_time(each.start) for each in summaries), at_s]
    np.testing.assert_allclose(
        [each.analysed_s + each.gated_s + each.lost_s for each in summaries],
        np.diff(edges),
        atol=0.005,
    )
    assert all(edge % 60 == 0 for edge in edges[1:-1])
    assert sum(each.counts.get("bird", 0) for each in summaries) == len(intervals)
    assert sum(each.lost_s for each in summaries) == pytest.approx(
        sum(gap_s for gap_s, *_ in intervals if gap_s > 1), abs=0.1
    )


def test_slow_analysis_and_a_stopped_daemon_are_counted_as_lost(store, toy):
    clock = SetClock()
    bench = Bench(store, clock, model=toy)
    bench.hear(hum(*[0.8] * 6, *[0.05] * 6))
    bench.hear(hum(*[0.8] * 24), turning=False)
    assert "slower than the audio" in bench.station.health.message().problems[0]
    bench.hear(hum(0.8))
    assert bench.finish() and len(bench.reports) < 37
    lost_s = 185 - 5 * len(bench.reports)
    clock.now_s += 86_400
    again = Bench(store, clock, model=toy)
    again.hear(hum(0.05))
    summaries = again.finish()
    gated_s = 5 * sum(each.gated for each in bench.reports)
    assert totals(summaries) == [185 - gated_s - lost_s, gated_s + 5, lost_s + 86_400]
    assert len(summaries) < 10


@pytest.mark.parametrize("pace", [1 - 2e-3, 1 + 2e-3])
def test_a_drifting_sound_card_is_followed(store, toy, pace):
    bench = Bench(store, SetClock(), model=toy)
    bench.hear(hum(*[0.05] * 400), pace=pace)  # 4 s of drift, as 100 ppm gives in 11 hours
    summaries = bench.finish()
    assert unix_time(bench.reports[-1].start) + 5 == pytest.approx(bench.clock.wall_s(), abs=0.2)
    assert totals(summaries)[2] == 0


def test_a_clock_that_starts_in_1970_and_steps(store, toy):
    bench = Bench(store, SetClock(wall_s=60), model=toy)
    bench.hear(hum(0.8, 0.8, 0.8))
    assert "clock" in bench.station.health.message().problems[0]
    bench.clock.step_s += MAY_DAY_S
    bench.hear(hum(*[0.8] * 130))
    assert totals(bench.finish()) == [665, 0, 0]
    assert [
        (each.start[:4], each.time_doubtful)
        for each in (bench.reports[0], bench.reports[5], bench.reports[-1])
    ] == [("1970", True), ("2027", True), ("2027", False)]
    assert len({each.id for each in bench.reports}) == 133


def test_a_crash_keeps_the_spans_of_the_reports_that_were_stored(store, toy):
    clock = SetClock()
    Bench(store, clock, model=toy).hear(hum(0.05, 0.8, 0.8, 0.8))  # the last is still in the ring
    with store.transaction() as db:
        spans = db.execute("SELECT end_s - begin_s, state FROM spans").fetchall()
    assert spans == [(5, "gated"), (10, "analysed")]
    clock.now_s += 100
    summaries = Bench(store, clock, model=toy).finish()
    assert totals(summaries) == [10, 5, 105]
    assert summaries[0]["counts"] == {"Turdus merula": 2}


@pytest.mark.parametrize("boots_at_s", [60, MAY_DAY_S - 3600, MAY_DAY_S + 40])
@pytest.mark.parametrize("was_doubtful", [False, True])
def test_a_reboot_without_a_hardware_clock_counts_the_outage_once_the_clock_is_set(
    store, toy, boots_at_s, was_doubtful
):
    """The machine wakes in 1970, or at the time that it saved an hour or a moment before."""
    before = Bench(store, SetClock(), model=toy)
    if was_doubtful:
        before.clock.not_before_s = MAY_DAY_S + 1000
    before.hear(hum(0.8, 0.8, 0.8, 0.8))
    before.finish()
    bench = Bench(store, SetClock(wall_s=boots_at_s), model=toy)
    bench.hear(hum(0.8, 0.8))
    bench.clock.step_s += MAY_DAY_S + 20 + 86_400 - boots_at_s
    bench.hear(hum(0.8, 0.8))
    summaries = bench.finish()
    assert totals(summaries) == [40, 0, 86_400]
    assert len({each["id"] for each in summaries}) == len(summaries)
    assert bench.station.tracked[0].effort.totals["lost"] == 0
