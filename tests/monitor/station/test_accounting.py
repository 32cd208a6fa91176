"""The station's loop under a clock that the test moves: effort, drift, steps, audits and clips."""

import json
import threading

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from monitor.audio.decode import Block, read_audio
from monitor.audio.feeds import Feed, Stream
from monitor.audio.samples import padded
from monitor.common.backoff import Backoff
from monitor.messages import unix_time
from monitor.mqtt.broker import Broker
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings
from monitor.station import live
from monitor.station.clock import Clock
from monitor.station.effort import EffortLog
from monitor.station.live import LiveSource
from monitor.station.station import Station
from monitor.store.database import Store
from tests.support import corpus_rows, free_port, song, until
from tests.toys import MAY_DAY_S, bundle, entry, hum


class SetClock(Clock):
    def __init__(self, wall_s=MAY_DAY_S):
        self.now_s, self.step_s = 1000.0, wall_s - 1000
        super().__init__()

    def steady_s(self):
        return self.now_s

    def wall_s(self):
        return self.now_s + self.step_s


class Bench:
    """A station whose threads are never started: the test feeds it and turns it."""

    def __init__(self, store, clock, **settings):
        self.clock, self.reports = clock, []
        analyser = Analyser(Settings(**{"audit_share": 0, **settings}), live=True)
        self.source = LiveSource("mic", Feed(), analyser.window_plan, clock)
        self.station = Station(
            analyser,
            [self.source],
            store,
            Broker.of(analyser.settings.mqtt),
            clock,
            self.reports.append,
        )
        self.station.resume_effort_logs()

    def hear(self, wave, rate_hz=8000, pace=1.0, turning=True):
        for at in range(0, len(wave), 5 * rate_hz):
            block = wave[at : at + 5 * rate_hz, None]
            self.clock.now_s += pace * len(block) / rate_hz
            self.source.write(Block(block, rate_hz))
            if turning:
                self.station.turn()

    def finish(self):
        self.source.stop()
        self.station.turn()
        self.station.tracked[0].effort.flush()
        self.station.outbox.commit()
        return [
            json.loads(each.payload)
            for each in self.station.outbox.oldest(10**6)
            if each.topic.endswith("summary")
        ]


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "data") as own:
        yield own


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
    effort = EffortLog("garden", "mic", None, summaries.append)
    effort.begin(at_s)
    for gap_s, duration_s, kind in intervals:
        effort.record(at_s + gap_s, duration_s, kind, ["bird"])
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


def test_audits_open_a_gate_that_misses_birds_and_feed_no_report(store, tmp_path):
    model = bundle(
        tmp_path / "toy", gates=[entry(tmp_path / "toy", "deaf", [0.1])], gate_threshold=0.1
    )
    bench = Bench(store, SetClock(), model=model, audit_share=1)
    bench.hear(hum(*[0.8] * 6))
    assert [each.gated for each in bench.reports] == [True, True, True, False, False]
    assert not any(each.detections for each in bench.reports[:3])
    health = bench.station.health.message()
    assert (health.gate.widened, health.gate.audited, health.gate.miss_rate) == (True, 3, 0)
    assert "more audio is now analysed" in health.problems[0]


def kept_clips(bench, folder):
    bench.finish()
    bench.station.clips.thread.start()
    bench.station.clips.close(120)
    return {path.stem: path for path in folder.rglob("*.flac")}


def test_the_quota_keeps_each_species_best(store, tmp_path):
    model = bundle(tmp_path / "toy", [entry(tmp_path / "toy", "both", [1, 0.6])])
    bench = Bench(store, SetClock(), model=model, clips={"quota_mb": 0.2, "keep_speech": True})
    noise = np.random.default_rng(0).normal(0, 0.002, 12 * 40_000).astype(np.float32)
    bench.hear(hum(0.6, 0.9, *[0.6] * 10) + noise)
    clips = kept_clips(bench, store.folder)
    assert bench.reports[1].id in clips
    assert 1 < len(clips) < 6
    assert sum(path.stat().st_size for path in clips.values()) <= 200_000
    assert soundfile.info(clips[bench.reports[1].id]).duration == 7


def test_speech_withholds_the_clip_and_not_the_bird_with_any_bundle(store, tmp_path):
    row = next(row for row in corpus_rows("nonbird/train.csv") if row["label"] == "speech")
    talk = padded(read_audio(row["path"]).samples[:, 0], 240_000)
    model = bundle(tmp_path / "toy", [entry(tmp_path / "toy", "loud", [1, 0], rate_hz=48_000)])
    bench = Bench(store, SetClock(), model=model, min_confidence=0.2)
    bench.hear(np.concatenate([song(), song() + 0.5 * talk]), 48_000)
    assert list(kept_clips(bench, store.folder)) == [bench.reports[0].id]
    assert bench.reports[1].detections
    assert bench.station.clips.withheld == 1


def test_a_stream_that_is_refused_for_long_takes_one_line_and_no_threads(toy, monkeypatch, caplog):
    monkeypatch.setattr(live, "RECONNECT", Backoff(0.001, 0.002))
    source = LiveSource(
        "camera",
        Stream(f"rtsp://127.0.0.1:{free_port()}/a"),
        Analyser(Settings(model=toy)).window_plan,
        Clock(),
    )
    threads = threading.active_count()
    source.thread.start()
    until(lambda: source.restarts > 200)
    assert threading.active_count() <= threads + 1
    source.stop()
    assert len([record for record in caplog.records if record.levelname == "WARNING"]) == 1
