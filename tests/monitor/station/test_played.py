"""A file in place of a microphone is reported once, however often its station is started."""

import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.monitor.station.watch import Watch, wav
from tests.support import until


@pytest.fixture
def watch(tmp_path, monkeypatch, toy):
    monkeypatch.setattr("monitor.audio.feeds.paced", lambda pieces, _: pieces)
    own = Watch(tmp_path, monkeypatch, model=toy)
    yield own
    own.kill()


@pytest.fixture(params=["file", "address"])
def spec(request, watch):
    path = watch.put("dawn.wav", wav(0.9, 0.8))
    if request.param == "file":
        yield str(path)
        return
    handler = partial(SimpleHTTPRequestHandler, directory=watch.card)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/dawn.wav"
        server.shutdown()


def play(watch, spec, *, turns=3):
    """Gives the number of reports so far."""
    watch.start(sources=[spec])
    (source,) = watch.station.sources
    source.thread.start()
    source.thread.join(30)
    assert (source.state, source.problem) == ("finished", None)
    for _ in range(turns):
        watch.station.turn()
    watch.kill()
    return len(watch.reports())


def test_it_is_played_again_only_once_it_has_changed(watch, spec, caplog):
    assert play(watch, spec) == 2
    assert "played already" not in caplog.text
    assert play(watch, spec) == 2
    assert "played already" in caplog.text
    watch.put("dawn.wav", wav(0.7, 0.8))
    assert play(watch, spec) == 4


def test_one_whose_reports_were_never_stored_is_played_again(watch, spec):
    assert play(watch, spec, turns=0) == 0
    assert play(watch, spec) == 2


def test_a_touched_file_is_played_again(watch):
    path = watch.put("dawn.wav", wav(0.9))
    play(watch, str(path))
    os.utime(path, (0, 0))
    assert play(watch, str(path)) == 2


def test_a_service_stays_up_when_its_file_has_ended(watch, monkeypatch, tmp_path):
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
    monkeypatch.setattr("monitor.station.station.TURN_S", 0)
    watch.start(sources=[str(watch.put("dawn.wav", wav(0.9)))])
    station = watch.station
    monkeypatch.setattr(station, "start", station.sources[0].thread.start)
    monkeypatch.setattr(station, "_check_threads", lambda: states.append(station.sources[0].state))
    monkeypatch.setattr(station, "close", lambda: None)
    states = []
    running = threading.Thread(target=station.run)
    running.start()
    try:
        until(lambda: states.count("finished") > 10)
    finally:
        station.request_stop()
        running.join()
    assert len(watch.reports()) == 1
