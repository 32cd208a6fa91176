"""How a station starts: the warm-up, systemd, and a GPU that cannot be used."""

import socket
import threading
from datetime import date

import onnx
import pytest
from onnx import parser

from monitor.common.errors import SongpostError
from monitor.models.bundle import Graph
from monitor.mqtt.broker import Broker
from monitor.pipeline import device
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings
from monitor.station import doctor, watchdog
from monitor.station.clock import Clock
from monitor.station.station import Station
from monitor.store.database import Store
from tests.monitor.pipeline.test_recordings import RANGE_MODEL
from tests.support import free_port
from tests.toys import bundle

FALLBACK = "the GPU is not used: it is out of memory"


@pytest.fixture
def make_station(tmp_path, toy):
    """A station with no sources, which therefore ends after one turn."""
    settings = Settings(model=toy, mqtt={"url": f"127.0.0.1:{free_port()}"})
    with Store(tmp_path / "data") as store:
        yield lambda: Station(
            Analyser(settings, live=True), [], store, Broker.of(settings.mqtt), Clock(), print
        )


def watchdogs():
    return {thread for thread in threading.enumerate() if thread.name == "watchdog"}


def test_warm_up_has_a_longer_timeout_and_comes_before_the_watchdog(
    make_station, monkeypatch, tmp_path_factory
):
    address = str(tmp_path_factory.mktemp("systemd") / "notify")
    monkeypatch.setenv("NOTIFY_SOCKET", address)
    station = make_station()
    earlier = watchdogs()
    monkeypatch.setattr(
        station.analyser,
        "warm_up",
        lambda: watchdog.notify(f"warm-up with {len(watchdogs() - earlier)} watchdogs"),
    )
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address)
        systemd.settimeout(10)
        station.request_stop()
        station.run()
        assert [systemd.recv(100).decode() for _ in range(4)] == [
            "EXTEND_TIMEOUT_USEC=900000000",
            "warm-up with 0 watchdogs",
            "EXTEND_TIMEOUT_USEC=90000000",
            "READY=1",
        ]


def test_health_and_doctor_say_why_the_gpu_is_not_used(make_station, monkeypatch, toy):
    def run_out_of_memory(*_):
        raise SongpostError("it is out of memory")

    monkeypatch.setattr(device, "has_nvidia_driver", lambda: False)
    check_model = dict(doctor.checks(Settings(model=toy, sources="rtsp://127.0.0.1/")))["model"]
    assert "on the CPU" in check_model()
    assert make_station().health.problems() == []
    monkeypatch.setattr(device, "has_nvidia_driver", lambda: True)
    monkeypatch.setattr(device, "_tested_gpu_model", run_out_of_memory)
    health = make_station().health.message()
    assert (health.status, health.provider) == ("degraded", "CPUExecutionProvider")
    assert [problem.startswith(FALLBACK) for problem in health.problems] == [True]
    with pytest.raises(SongpostError, match=FALLBACK):
        check_model()


def test_a_station_knows_every_weeks_species_without_keeping_the_range_model(tmp_path):
    folder = tmp_path / "ranged"
    folder.mkdir()
    onnx.save(parser.parse_model(RANGE_MODEL), folder / "range.onnx")
    graph = Graph(name="range", file="range.onnx")
    mqtt = {"url": f"127.0.0.1:{free_port()}"}
    settings = Settings(
        model=bundle(folder, range_model=graph), latitude=52, longitude=13, mqtt=mqtt
    )
    analyser = Analyser(settings, live=True)
    with Store(tmp_path / "data") as store:
        Station(analyser, [], store, Broker.of(settings.mqtt), Clock(), print).run()
    (folder / "range.onnx").unlink()
    days = (date(2027, 1, 15), date(2027, 5, 15), None)
    is_likely = [analyser.species_filter.at(None, None, day)[0] < 1 for day in days]
    assert is_likely == [False, True, True]
    with pytest.raises(SongpostError, match="cannot load"):
        analyser.model.session(graph)
