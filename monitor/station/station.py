"""The station's loop: take what the sources have, analyse it together, store it, account for it."""

import hashlib
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

from monitor import topics
from monitor.common.errors import SongpostError
from monitor.messages import Report
from monitor.mqtt import birdnet_go, home_assistant
from monitor.mqtt.broker import Broker
from monitor.mqtt.publisher import Publisher
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.cascade import Scored
from monitor.station.audit import Audit
from monitor.station.clips import ClipKeeper
from monitor.station.clock import Clock
from monitor.station.effort import EffortLog
from monitor.station.health import HealthMonitor
from monitor.station.source import Source
from monitor.station.tracking import TrackedSource
from monitor.station.watchdog import Watchdog, extended_start_timeout, notify
from monitor.store import effort, ingest, progress, sites
from monitor.store.database import Db, Store, StoreUnavailable
from monitor.store.names import source_names
from monitor.store.outbox import Outbox

TURN_S = 0.5  # the longest wait between turns
INTERVALS_A_TURN = 8  # of one source, so that none starves the others
# The longest that each step of a shutdown may take.
DRAIN_S = 3.0
CLIPS_S = 1.5
PUBLISH_S = 3.0


def _client_id(station: str, store: Store) -> str:
    """Differs by machine and folder, so that two unnamed stations do not evict each other."""
    installation = f"{socket.gethostname()}{store.folder.resolve()}"
    return f"songpost-{station}-{hashlib.sha256(installation.encode()).hexdigest()[:8]}"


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
        self._on_report = on_report
        self._has_work = threading.Event()
        self._is_stopping = False
        self.tracked = [self._track(source) for source in sources]
        self.health = HealthMonitor(
            analyser,
            self.tracked,
            self.outbox,
            self.publisher,
            self.clips,
            self.audit,
            clock,
            self.zone,
        )
        self.threads = [self.publisher.thread, self.clips.thread]  # the station ends if one dies

    @property
    def sources(self) -> list[Source]:
        return [tracked.source for tracked in self.tracked]

    def _track(self, source: Source) -> TrackedSource:
        source.has_work = self._has_work
        clock = self.clock if source.is_live else None
        effort_log = EffortLog(self.settings.station, source.name, clock, self.outbox.add_summary)
        return TrackedSource(source, effort_log)

    def _store_settings(self, db: Db) -> None:
        ingest.set_zone(db, self.settings.station, self.zone)
        if self.settings.place:
            sites.set_place(db, self.settings.station, self.settings.place)

    def resume_effort_logs(self) -> None:
        """Go on from where each source's stored summaries end."""
        for tracked in self.tracked:
            last_s = None
            with suppress(StoreUnavailable), self.outbox.store.transaction() as db:
                last_s = effort.last_accounted_s(db, self.settings.station, tracked.source.name)
            tracked.effort.resume(last_s)

    def start(self) -> None:
        """Do all that is slow the first time, and then start the threads."""
        with extended_start_timeout():
            self.analyser.warm_up()
        self.analyser.species_filter.at(None, self.clock.wall_s())  # runs any range model
        self.outbox.add_write(self._store_settings)
        if self.settings.mqtt.home_assistant:
            names = [source.name for source in self.sources]
            earlier = source_names(self.outbox.store, self.settings.station)
            self.publisher.retain(*home_assistant.discovery(self.settings.station, names, earlier))
        self.resume_effort_logs()
        self.outbox.commit()
        self.publisher.thread.start()
        self.clips.thread.start()
        for source in self.sources:
            source.thread.start()

    def _account(self, tracked: TrackedSource, begin_s: float, item: Scored) -> Report:
        """Make an interval's report, and add it to the outbox and to its source's effort."""
        is_doubtful = tracked.source.is_live and self.clock.is_doubtful
        report = self.analyser.report(item, replay=False, time_doubtful=is_doubtful)
        if report.detections:
            topic = self.settings.mqtt.birdnet_topic
            copies = birdnet_go.messages(report, topic, self.zone) if topic else []
            self.outbox.add_report(report, copies)
        tracked.record(begin_s, item, report)
        return report

    def _supervise(self, tracked: TrackedSource) -> None:
        source = tracked.source
        source.supervise()
        complete_until_s = source.complete_until_s()
        if complete_until_s is not None:
            tracked.effort.lose_until(complete_until_s)
        for bookmark in source.take_bookmarks():
            self.outbox.add_write(partial(progress.save, bookmark=bookmark))

    def _announce(self, report: Report, item: Scored) -> None:
        """What follows once a report is stored."""
        if report.detections:
            self.clips.offer(report.id, item.interval)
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
            self._account(tracked, timed.begin_s, item)
            for (tracked, timed), item in zip(work, items, strict=True)
        ]
        for tracked in self.tracked:
            self._supervise(tracked)
        self.outbox.commit()
        for report, item in zip(reports, items, strict=True):
            self._announce(report, item)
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
        """Until a stop is requested, or every source has finished."""
        self.start()
        notify("READY=1")
        try:
            with Watchdog() as watchdog:
                while not self._is_stopping:
                    self._has_work.clear()
                    have_all_finished = all(source.state == "finished" for source in self.sources)
                    if not self.turn():
                        if have_all_finished:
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
            if tracked.source.is_live and tracked.source.state != "finished":
                tracked.effort.lose_until(self.clock.steady_s())
            tracked.effort.flush()
        self.outbox.commit()
        self.clips.close(CLIPS_S)
        self.publisher.close(PUBLISH_S)
