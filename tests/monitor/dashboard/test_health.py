"""What the pages say of the stations' health."""

import threading
import time
from contextlib import closing, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from monitor.dashboard import health as judging
from monitor.dashboard.server import serve
from monitor.mqtt.broker import Broker
from monitor.mqtt.subscriber import Subscriber
from monitor.pipeline.analyser import Analyser
from monitor.settings import DashboardSettings, MqttSettings, Settings
from monitor.station.clock import Clock
from monitor.station.source_specs import build_sources
from monitor.station.station import Station
from monitor.store import clips, facts, ingest, stations
from tests.browser.proxy import TlsProxy
from tests.monitor.dashboard.filling import PARIS, health
from tests.support import Listener, Mosquitto, free_port, request, until, write
from tests.toys import hum, report

FAST_CLOCK = """
    const Right = Date;
    const now = () => Right.now() + 180e3;
    window.Date = class extends Right {
        constructor(...given) { super(...(given.length ? given : [now()])); }
        static now = now;
    };"""


@contextmanager
def fleet_dashboard(store, url):
    subscriber = Subscriber(store, Broker.of(MqttSettings(url=url)))
    port = free_port()
    serve(DashboardSettings(port=port), store, subscriber=subscriber)
    thread = threading.Thread(target=subscriber.run)
    thread.start()
    try:
        yield port
    finally:
        subscriber.request_stop()
        thread.join()


def tell(broker, station, status="online"):
    with closing(Listener(broker.port)) as sender:
        news = {
            "health": health(station, time.time(), notes=["No place is set."]).model_dump_json(),
            "status": status,
        }
        for kind, payload in news.items():
            sender.client.publish(f"songpost/{station}/{kind}", payload, 1, True).wait_for_publish()


def test_a_fleets_page_follows_its_stations_and_its_broker(store, broker, page):
    tell(broker, "garden")
    with fleet_dashboard(store, broker.url) as port:
        page.open(f"http://127.0.0.1:{port}/")
        page.js(FAST_CLOCK)
        page.find(".station.ok", "All is well")
        page.find(".station.ok", "No place is set.")
        tell(broker, "pond", "offline")
        page.find("#station", "pond")
        page.find(".trouble.stations", "pond: Offline")
        assert page.all(".station.ok", "garden")
        page.click("button", "Retire")
        page.gone(".trouble")
        page.find("summary", "1 retired station")

        broker.kill()
        page.find(".trouble", "no news of the stations")
        assert page.all(".station.unknown", "garden")
        assert not page.all(".station.ok, .station.offline")
        broker.start()
        page.find(".station.unknown", "since the broker came back")


def test_a_refused_login_is_told_without_the_password(tmp_path, store, running):
    broker = running(Mosquitto.deployed(tmp_path))
    with fleet_dashboard(store, broker.login("dashboard", "mistyped")) as port:
        until(lambda: "refused the login" in request(port, "/api/stations")[1]["broker_problem"])
        assert "mistyped" not in str(request(port, "/api/stations")[1])


@pytest.mark.parametrize(
    ("heard_ago_s", "dated_ago_s", "resumed_ago_s", "state", "words"),
    [
        (10, 10, 999, "ok", "All is well"),
        (300, 300, 999, "offline", "Nothing has come from it for 5 minutes"),
        (300, -300, 999, "offline", "Nothing has come from it for 5 minutes"),
        (0, -300, 999, "degraded", "clock is 5 minutes ahead"),
        (0, 300, 999, "degraded", "5 minutes old on arrival"),
        (300, 300, 20, "unknown", "since the broker came back"),
        (300, 300, 200, "offline", "Nothing has come"),
    ],
)
def test_silence_is_judged_by_the_dashboards_clock(
    store, heard_ago_s, dated_ago_s, resumed_ago_s, state, words
):
    now_s = time.time()
    with store.transaction() as db:
        message = health("garden", now_s - dated_ago_s)
        ingest.add_health(db, message, PARIS)
        facts.set_heard_s(db, "garden", now_s - heard_ago_s)
        ingest.add_health(db, message, PARIS)  # as a broker repeats what it retains
        (row,) = judging.overview(
            db, None, SimpleNamespace(problem=None, resumed_s=now_s - resumed_ago_s)
        )
    assert row["state"] == state
    assert words in row["findings"][0]


def test_a_retired_station_comes_back_with_news_or_by_hand(served):
    def retired_after(message):
        with served.store.transaction() as db:
            ingest.add_health(db, message, PARIS)
            return stations.overview(db)[0]["retired"]

    port = served()
    assert not retired_after(health("pond", 1e9))
    request(port, "/api/retire", {"station": "pond"})
    assert retired_after(health("pond", 1e9))
    request(port, "/api/retire", {"station": "pond", "retired": False})
    assert not retired_after(health("pond", 1e9))
    request(port, "/api/retire", {"station": "pond"})
    assert not retired_after(health("pond", 1e9 + 30))
    assert request(port, "/api/retire", {"station": "moon"})[0] == 404


@pytest.fixture
def own_station(tmp_path, store, toy):
    """It listens to a file, and has heard three birds. Its loop does not turn."""
    recording = write(tmp_path / "a.wav", np.tile(hum(0.05), 60), 8000)
    settings = Settings(
        model=toy, station="garden", data_dir=store.folder, sources=[str(recording)]
    )
    analyser = Analyser(settings, live=True)
    clock = Clock()
    (source,) = build_sources(settings, analyser.window_plan, clock, store)
    station = Station(analyser, [source], store, Broker.of(settings.mqtt), clock, print)
    with store.transaction() as db:
        for number in range(3):
            heard = report(number, time_s=time.time() - number)
            ingest.add_report(db, heard, 0)
            write(clips.clip_path(store.folder, heard.id), hum(0.9), 8000)
            clips.add(db, heard.id, 1)
    source.thread.start()
    yield station
    source.stop()


def test_a_stations_own_page_through_a_password_prompt_and_a_tls_proxy(
    tmp_path, store, own_station, running, monkeypatch, page
):
    port = free_port()
    serve(DashboardSettings(port=port, password="blåmeis"), store, own_station)
    proxy = running(TlsProxy(tmp_path, port))
    with page.password("blåmeis") as prompts:
        page.open(proxy.url)
        page.find("h2", "Listening on file")
    assert len(prompts) == 1
    page.find(".station.ok", "All is well")
    page.find("main", "dBFS")
    page.wait(lambda: page.js("return document.querySelector('.live img')?.naturalWidth"))
    page.click("button.play")
    page.wait(lambda: page.js("return document.querySelector('audio').currentTime") > 0)
    page.wait(lambda: page.js("return document.querySelector('.spectrogram img').naturalWidth"))

    (source,) = own_station.sources
    source.stop()
    source.thread.join()
    source.state, source.problem = "down", "it was unplugged"
    page.find("h2", "file is not listening")
    trouble = page.find(".trouble", "it was unplugged")
    assert trouble.rect["y"] + trouble.rect["height"] < page.screen.height / 2
    page.check_accessibility()
    own_station.health.publish_if_due()  # as each turn of its loop does
    monkeypatch.setattr(judging, "FROZEN_AFTER_S", 0)
    page.find(".station.offline", "may be frozen")

    # The dashboard starts again with another password, and the user gives up at the prompt.
    other_port = free_port()
    serve(DashboardSettings(port=other_port, password="changed"), store, own_station)
    with page.password(None):
        proxy.turn_to(other_port)
        page.find(".trouble", "did not accept the password")
        proxy.kill()
        page.find(".trouble", "does not answer")
    assert page.all(".station.unknown")
    page.click(".clip:last-child button.play")
    page.find("#notice", "does not answer")
