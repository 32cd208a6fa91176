"""A live source that keeps failing."""

import threading

from monitor.audio.streams import Stream
from monitor.common.backoff import Backoff
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings
from monitor.station import live
from monitor.station.clock import Clock
from monitor.station.live import LiveSource
from tests.support import free_port, until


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
