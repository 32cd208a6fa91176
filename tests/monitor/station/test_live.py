"""A live source that keeps failing, or repeats itself."""

import threading
from types import SimpleNamespace

import pytest

from monitor.audio.decode import Block
from monitor.audio.feeds import Feed
from monitor.audio.streams import Stream
from monitor.common.backoff import Backoff
from monitor.common.errors import SongpostError
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings
from monitor.station import live
from monitor.station.clock import Clock
from monitor.station.live import LiveSource
from tests.monitor.station.bench import SetClock
from tests.support import free_port, until
from tests.toys import hum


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


class Radio(Feed):
    """Each connection opens with the last 10 s at once, and breaks off after 10 s more."""

    may_send_old_audio = True

    def __init__(self, clock):
        self._clock = clock

    def blocks(self):
        for number in range(40):
            if number >= 20:
                self._clock.now_s += 0.5
            yield Block(hum(0.8, seconds=0.5)[:, None], 8000)
        raise SongpostError("the stream ended")


def test_no_second_of_a_stream_is_given_twice(toy, monkeypatch):
    monkeypatch.setattr(live, "RECONNECT", SimpleNamespace(attempts=lambda *_: range(3)))
    clock = SetClock()
    source = LiveSource("radio", Radio(clock), Analyser(Settings(model=toy)).window_plan, clock)
    source.thread.start()
    source.thread.join()
    begins_s = [timed.begin_s for timed in iter(source.take, None)]
    assert begins_s == pytest.approx(range(1000, 1030, 5))
