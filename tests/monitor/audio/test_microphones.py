"""Recordings of several channels, of which one has failed."""

from functools import cache

import numpy as np
import pytest

from monitor.audio.decode import Block
from monitor.audio.microphones import channel_signs
from monitor.audio.samples import mono
from monitor.audio.streams import Stream
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.features import signal_fault
from monitor.pipeline.intervals import Grid, Origin, WindowPlan
from monitor.pipeline.recordings import cut
from monitor.settings import Settings
from monitor.station.clock import Clock
from monitor.station.live import LiveSource
from tests.toys import analyse

RATE_HZ = 8000
TIME_S = np.arange(5 * RATE_HZ) / RATE_HZ


def noise(level, seed):
    return np.random.default_rng(seed).normal(0, level, len(TIME_S))


@cache
def bird(pitch_hz=2100, at_s=1, seed=0):
    """A whistle of a second, over the noise of a quiet place."""
    envelope = np.clip(1 - np.abs(TIME_S - at_s) * 2, 0, 1)
    return 0.2 * envelope * np.sin(2 * np.pi * pitch_hz * TIME_S) + noise(0.002, seed)


def mains(pitch_hz, harmonics=1):
    return sum(0.5 / k * np.sin(2 * np.pi * pitch_hz * k * TIME_S) for k in range(1, harmonics + 1))


FAILURES = {
    "silent": lambda: 0 * TIME_S,
    "stuck": lambda: 0 * TIME_S + 0.4,
    "faint hiss": lambda: noise(3e-5, 1),
    "hiss": lambda: noise(0.2, 1),
    "hiss over the bird": lambda: noise(0.2, 1) + bird(),
    "hum": lambda: mains(50),
    "hum over the bird": lambda: mains(60) + bird(),
    "buzz": lambda: mains(60, 40),
    "clipping": lambda: np.sign(noise(1, 1)),
    "not numbers": lambda: np.nan * TIME_S,
    "inverted": lambda: -bird(),
}


def channels(*waves):
    return np.stack(waves, axis=1).astype(np.float32)


def interval_of(samples):
    plan = WindowPlan(5, frozenset([Grid(5, 5)]))
    return next(cut([Block(samples, RATE_HZ)], Origin("a", "a"), plan))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("failure", FAILURES)
def test_the_working_microphone_is_heard_as_if_alone(failure, order):
    interval = interval_of(channels(*[FAILURES[failure](), bird()][::order]))
    assert signal_fault(interval) is None
    np.testing.assert_allclose(np.abs(mono(interval.audio)), np.abs(bird()), atol=1e-6)


@pytest.mark.parametrize(
    "other",
    [
        bird(seed=1),
        0.1 * bird(),
        np.roll(bird(), 2),  # half a cycle of the song later
        0.05 * bird(1200, 3, seed=1) + noise(0.005, 2),
    ],
    ids=["alike", "lower gain", "set apart", "a faint bird of its own"],
)
def test_working_microphones_are_all_kept(other):
    assert channel_signs(channels(bird(), other), RATE_HZ).tolist() == [1, 1]


def test_each_of_many_channels_is_judged():
    samples = channels(noise(0.2, 1), bird(), -bird(), bird(seed=2), mains(50))
    assert channel_signs(samples, RATE_HZ).tolist() == [0, 1, -1, 1, 0]


def test_with_no_working_microphone_the_fault_is_named():
    samples = channels(FAILURES["silent"](), FAILURES["clipping"]())
    assert signal_fault(interval_of(samples)) == "clipping"


def test_a_failure_part_way_gives_one_result_at_any_block_size_and_worker_count(toy):
    left = np.concatenate([bird(), noise(0.2, 1), -bird(), mains(50)])
    right = np.tile(bird(), 4)

    def presences(samples, block_size, workers):
        reports = analyse(samples, RATE_HZ, Settings(model=toy, workers=workers), block_size)
        return [report.presence for report in reports]

    alone = presences(channels(right), None, 1)
    assert presences(channels(left, right), 777, 1) == pytest.approx(alone, abs=0.01)
    assert presences(channels(left, right), 777, 1) == presences(channels(left, right), None, 3)


def test_a_live_source_is_heard_through_its_working_microphone(toy):
    analyser = Analyser(Settings(model=toy), live=True)
    source = LiveSource("pond", Stream("rtsp://127.0.0.1/unopened"), analyser.window_plan, Clock())
    source.write(Block(np.tile(channels(mains(50), bird()), (2, 1)), RATE_HZ))
    (heard,) = analyser.scored([source.take().interval])
    assert heard.presence == pytest.approx(bird().max(), abs=0.01)
