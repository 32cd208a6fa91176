"""The station's loop: take what the sources have, analyse it together, store it, account for it."""

import hashlib
import os
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

from monitor import topics
from monitor.common.errors import SongpostError
from monitor.common.memory import return_freed_memory
from monitor.messages import Report, unix_time
from monitor.models.embeddings import Embedding
from monitor.mqtt import birdnet_go, home_assistant
from monitor.mqtt.broker import Broker
from monitor.mqtt.publisher import Publisher
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.cascade import Scored
from monitor.settings.sources import SiteSettings
from monitor.station.alerts.troubles import own_condition
from monitor.station.audit import Audit
from monitor.station.clips import ClipKeeper
from monitor.station.clock import Clock
from monitor.station.effort import LiveEffortLog
from monitor.station.folder import FolderSource
from monitor.station.folder_effort import FolderEffortLog
from monitor.station.health import HealthMonitor
from monitor.station.outreach import Outreach
from monitor.station.reading import Readings
from monitor.station.source import Source, TimedInterval
from monitor.station.tracking import TrackedSource
from monitor.station.watchdog import Watchdog, extended_start_timeout, is_service, notify
from monitor.store import embeddings, ingest, sites, spans, stations
from monitor.store.database import Db, Store, StoreUnavailable
from monitor.store.embeddings import WindowSource
from monitor.store.names import source_names
from monitor.store.outbox import Outbox

TURN_S = 0.5  # the longest wait between turns
INTERVALS_A_TURN = 8  # of one source, so that none starves the others
# The longest that each step of a shutdown may take.
DRAIN_S = 3.0
CLIPS_S = 3.0
PUBLISH_S = 3.0


def _client_id(station: str, store: Store) -> str:
    """Differs by machine and folder, so that two unnamed stations do not evict each other."""
    installation = f"{socket.gethostname()}{store.folder.resolve()}"
    return f"songpost-{station}-{hashlib.sha256(os.fsencode(installation)).hexdigest()[:8]}"


class Station:
    def __init__(
        self,
        analyser: Analyser,
        sources: Sequence[Source],
        store: Store,
        broker: Broker,
        clock: Clock,
        on_report: Callable[[Report], None],
    ) -> None:
        settings = analyser.settings
        self.settings = settings
        self.analyser = analyser
        self.clock = clock
        self.zone = settings.station_zone
        store.translation = analyser.translation
        self.outbox = Outbox(store)
        self.publisher = Publisher(
            self.outbox,
            broker,
            _client_id(settings.station, store),
            status_topic=topics.of_station(settings.station, "status"),
            health_topic=topics.of_station(settings.station, "health"),
            birth_topic=topics.HOME_ASSISTANT_STATUS if settings.mqtt.home_assistant else None,
        )
        self.clips = ClipKeeper(store, settings.clips, analyser.model)
        self.audit = Audit(analyser)
        self.outreach = Outreach(settings, store, clock, analyser.manifest)
        self._space = embeddings.space_of(analyser.bundle)
        self._on_report = on_report
        self._has_work = threading.Event()
        self._is_stopping = False
        self._readings = Readings(store, analyser)
        self.tracked = [self._track(source) for source in sources]
        self.health = HealthMonitor(
            analyser,
            self.tracked,
            self.outbox,
            self.publisher,
            self.clips,
            self.audit,
            self.outreach,
            clock,
            self.zone,
        )
        self.threads = [self.publisher.thread, self.clips.thread]  # the station ends if one dies

    @property
    def sources(self) -> list[Source]:
        return [tracked.source for tracked in self.tracked]

    @property
    def _have_all_finished(self) -> bool:
        return all(source.state == "finished" for source in self.sources)

    def _track(self, source: Source) -> TrackedSource:
        source.has_work = self._has_work
        station = self.settings.station
        if isinstance(source, FolderSource):
            source.readings = self._readings
            return TrackedSource(source, FolderEffortLog(station, source, self.outbox))
        return TrackedSource(source, LiveEffortLog(station, source, self.clock, self.outbox))

    def _store_settings(self, db: Db) -> None:
        ingest.set_zone(db, self.settings.station, self.zone)
        station = stations.find_or_add(db, self.settings.station)
        if self.settings.embeddings:
            embeddings.use_space(db, self._space)
        for source in self.sources:
            site = source.site or SiteSettings(name=station.name)
            sites.add_source(db, station, source.name, site.name, site.zone or self.zone)
            sites.move_recordings(db, source.name, site.name)
            if site.place:
                sites.set_place(db, site.name, site.place)
        if self.settings.place:
            sites.set_place(db, self.settings.station, self.settings.place)

    def resume_effort_logs(self) -> None:
        """Go on from where the stored effort ends, and send what a crash left unsent."""
        unsent = []
        with suppress(StoreUnavailable), self.outbox.store.transaction() as db:
            unsent = spans.open_minutes(db)
        for minute in unsent:
            if not any(tracked.effort.adopt(minute) for tracked in self.tracked):
                self.outbox.add_summary(minute.summary())
        for tracked in self.tracked:
            with suppress(StoreUnavailable), self.outbox.store.transaction() as db:
                tracked.effort.resume(db)

    def start(self) -> None:
        """Do all that is slow the first time, and then start the threads."""
        with extended_start_timeout():
            self.analyser.species_filter.prepare_year()
            self.analyser.warm_up()
        return_freed_memory()
        self.outbox.add_write(self._store_settings)
        if self.settings.mqtt.home_assistant:
            names = [source.name for source in self.sources]
            earlier = source_names(self.outbox.store, self.settings.station)
            self.publisher.retain(*home_assistant.discovery(self.settings.station, names, earlier))
        self.resume_effort_logs()
        self.outbox.commit()
        self.publisher.thread.start()
        self.clips.thread.start()
        self.threads += self.outreach.start(lambda: own_condition(self.health.message()))
        for source in self.sources:
            source.thread.start()

    def _add_embeddings(self, timed: TimedInterval, report: Report, own: list[Embedding]) -> None:
        origin = WindowSource(self._space.name, report.station, report.source)
        if timed.reading:
            recording = timed.reading.recording
            origin = origin._replace(recording=recording.key, start_s=recording.start_s)
        elif report.start:
            zero_s = unix_time(report.start) - report.offset_s
            own = [each._replace(offset_s=zero_s + each.offset_s) for each in own]
        self.outbox.add_write(lambda db: embeddings.append(db, origin, own))

    def _account(self, tracked: TrackedSource, timed: TimedInterval, item: Scored) -> Report:
        """Make an interval's report, and add it to the outbox and to its source's effort."""
        is_doubtful = tracked.source.is_live and self.clock.is_doubtful
        report = self.analyser.report(item, replay=False, time_doubtful=is_doubtful)
        reading = timed.reading
        if report.detections or (reading and reading.is_repeat(report)):
            topic = self.settings.mqtt.birdnet_topic
            news = reading.news_in(report) if reading else report  # that format has no ids
            news = self.analyser.translation.of_report(news)
            copies = birdnet_go.messages(news, topic, self.zone) if topic else []
            follow_up = partial(
                self.outreach.follow_up,
                recorded=item.interval.origin.place,
                arrived_s=reading.file.status.st_ctime if reading else None,
            )
            self.outbox.add_report(report, copies, follow_up)
        if reading:
            self.outreach.note_recording()
        if item.embeddings:
            self._add_embeddings(timed, report, item.embeddings)
        tracked.record(timed, item, report)
        return report

    def _commit(self) -> None:
        self.outbox.commit()
        if not self.outbox.write_error:
            for tracked in self.tracked:
                tracked.effort.on_stored()

    def _announce(self, tracked: TrackedSource, report: Report, item: Scored) -> None:
        """What follows once a report is stored."""
        report = self.analyser.translation.of_report(report)
        if report.detections:
            self.clips.offer(report.id, item.interval, is_live=tracked.source.is_live)
            if self.settings.mqtt.home_assistant:
                topic = topics.of_source(report.station, report.source, "last")
                self.publisher.retain(topic, report.model_dump_json())
        self._on_report(report)

    def turn(self) -> int:
        """One round over all sources. Returns how many intervals it analysed."""
        self.clock.check()
        self.analyser.species_filter.refresh()
        work = [
            (tracked, timed)
            for tracked in self.tracked
            for timed in islice(iter(tracked.source.take, None), INTERVALS_A_TURN)
        ]
        items = list(self.analyser.scored(timed.interval for _, timed in work))
        reports = [
            self._account(tracked, timed, item)
            for (tracked, timed), item in zip(work, items, strict=True)
        ]
        for tracked in self.tracked:
            tracked.source.supervise()
            tracked.effort.end_turn()
        self._commit()
        for (tracked, _), report, item in zip(work, reports, items, strict=True):
            self._announce(tracked, report, item)
        self.audit.observe(items)
        self.health.publish_if_due()
        return len(work)

    def request_stop(self) -> None:
        """Safe in a signal handler: it takes no lock."""
        self._is_stopping = True

    def _check_threads(self) -> None:
        if damage := self.outbox.store.damage:
            raise damage
        dead = [thread for thread in self.threads if not thread.is_alive()]
        for source in self.sources:
            # In this order, since a source's state changes before its thread ends.
            if not source.thread.is_alive() and source.state != "finished":
                dead.append(source.thread)
        if dead:
            raise SongpostError(
                f"the thread {dead[0].name!r} has died; exiting, so as to be restarted"
            )

    def run(self) -> None:
        """Until a stop is requested, or every source has finished.

        A service stays up then too, since it would only be started again.
        """
        self.start()
        notify("READY=1")
        try:
            with Watchdog() as watchdog:
                while not self._is_stopping:
                    self._has_work.clear()
                    have_all_finished = self._have_all_finished
                    if not self.turn():
                        if have_all_finished and not is_service():
                            break
                        self._has_work.wait(TURN_S)
                    self._check_threads()
                    watchdog.feed()
                self._drain()
        finally:
            self.close()

    def _drain(self) -> None:
        """Stop listening, and analyse what has been heard."""
        for source in self.sources:
            source.stop()
        deadline_s = time.monotonic() + DRAIN_S
        while self.turn() and time.monotonic() < deadline_s:
            pass

    def close(self) -> None:
        notify("STOPPING=1")
        for tracked in self.tracked:
            tracked.source.stop()
            if isinstance(tracked.effort, LiveEffortLog) and tracked.source.state != "finished":
                tracked.effort.lose_until(self.clock.steady_s())
            tracked.effort.flush()
        self.outbox.commit()
        self.clips.close(CLIPS_S)
        self.outreach.close(drain=self._have_all_finished and not self._is_stopping)
        self.health.publish()
        self.publisher.close(PUBLISH_S)
