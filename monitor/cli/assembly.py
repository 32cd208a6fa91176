"""Putting a station together from its settings, with its store, broker and dashboard."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from monitor.common.errors import SongpostError
from monitor.common.processes import on_stop_signal
from monitor.dashboard.server import check_access, serve
from monitor.messages import Report
from monitor.mqtt.broker import Broker
from monitor.mqtt.embedded import find_or_start_broker
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.intervals import WindowPlan
from monitor.settings import MqttSettings, Settings
from monitor.station.clock import Clock
from monitor.station.files_in_use import note_files_in_use
from monitor.station.naming import with_lasting_names
from monitor.station.source import Source
from monitor.station.station import Station
from monitor.station.watchdog import extended_start_timeout
from monitor.store.database import Store

log = logging.getLogger(__name__)

SourceMaker = Callable[[Settings, WindowPlan, Clock, Store], Sequence[Source]]


@contextmanager
def assembled(
    settings: Settings,
    make_sources: SourceMaker,
    on_report: Callable[[Report], None],
    make_broker: Callable[[MqttSettings], Broker] = find_or_start_broker,
    clock: Clock | None = None,
) -> Iterator[Station]:
    """A station that is ready to run, and that SIGTERM or Ctrl-C will finish cleanly."""
    check_access(settings.dashboard)
    folder = settings.data_folder()
    with Store(folder) as store:
        with extended_start_timeout():  # for a GPU's self-test, and to adopt imported history
            settings = with_lasting_names(settings, store)
            analyser = Analyser(settings, live=True)
        note_files_in_use(settings, store)
        clock = clock or Clock()
        sources = make_sources(settings, analyser.window_plan, clock, store)
        station = Station(analyser, sources, store, make_broker(settings.mqtt), clock, on_report)
        log.info("station %s keeps its records in %s", settings.station, folder)
        if settings.dashboard.enabled:
            try:
                serve(settings.dashboard, store, station)
            except SongpostError as error:  # listening matters more
                log.warning("%s; the station runs without its dashboard", error)
        on_stop_signal(station.request_stop)
        yield station
