"""Putting a station together from its settings, for `run` and `demo`."""

import logging
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, tzinfo

from monitor.common.errors import SongpostError
from monitor.dashboard.server import check_access, serve
from monitor.formats.tables import readable_lines
from monitor.messages import Report
from monitor.mqtt import embedded
from monitor.mqtt.connection import Broker
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.intervals import WindowPlan
from monitor.settings import MqttSettings, Settings
from monitor.station.clock import Clock
from monitor.station.source import Source
from monitor.station.station import Station
from monitor.station.watchdog import extended_start_timeout
from monitor.store.database import Store

log = logging.getLogger(__name__)

SourceMaker = Callable[[Settings, WindowPlan, Clock, Store], Sequence[Source]]


def print_report(report: Report, zone: tzinfo) -> None:
    when = (
        datetime.fromisoformat(report.start).astimezone(zone)
        if report.start
        else datetime.now(zone)
    )
    for line in readable_lines(report, f"{when:%Y-%m-%d %H:%M:%S}  {report.source}"):
        with suppress(OSError):  # a closed terminal or a full disk must not stop the listening
            print(line, flush=True)


def embedded_broker(settings: MqttSettings) -> Broker:
    broker = Broker.of(settings.model_copy(update={"protocol": "3.1.1"}))
    embedded.start_broker(broker.port)
    log.info("started the embedded broker at %s", broker)
    return broker


def find_broker(settings: MqttSettings) -> Broker:
    broker = Broker.of(settings)
    return (
        broker if settings.url or embedded.is_listening(broker.port) else embedded_broker(settings)
    )


@contextmanager
def assembled(
    settings: Settings,
    make_sources: SourceMaker,
    on_report: Callable[[Report], None],
    make_broker: Callable[[MqttSettings], Broker] = find_broker,
    clock: Clock | None = None,
) -> Iterator[Station]:
    """A station that is ready to run, and that SIGTERM or Ctrl-C will finish cleanly."""
    check_access(settings.dashboard)
    folder = settings.data_folder()
    with Store(folder) as store:
        with extended_start_timeout():  # a GPU is tested here
            analyser = Analyser(settings, live=True)
        clock = clock or Clock()
        sources = make_sources(settings, analyser.window_plan, clock, store)
        station = Station(analyser, sources, store, make_broker(settings.mqtt), clock, on_report)
        log.info("station %s keeps its records in %s", settings.station, folder)
        if settings.dashboard.enabled:
            try:
                station.threads.append(serve(settings.dashboard, store, station))
            except SongpostError as error:  # listening matters more
                log.warning("%s; the station runs without its dashboard", error)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: station.request_stop())
        yield station
