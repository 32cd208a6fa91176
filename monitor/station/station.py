"""The station's loop: take what the sources have, analyse it together, store it, account for it."""

import hashlib
import json
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from monitor.common.errors import SongpostError
from monitor.messages import Report
from monitor.mqtt import subscribers
from monitor.mqtt.connection import Broker
from monitor.mqtt.publisher import Publisher
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.cascade import Scored
from monitor.station.audit import Audit
from monitor.station.clips import ClipKeeper
from monitor.station.clock import Clock
from monitor.station.effort import EffortLog, Kind
from monitor.station.health import health_of, problems
from monitor.station.source import Source, Taken
from monitor.station.watchdog import Watchdog, extended_start_timeout, notify
from monitor.store import history
from monitor.store.database import Db, Store, StoreUnavailable
from monitor.store.outbox import Outbox

TURN_S = 0.5  # the longest wait between turns
HEALTH_EVERY_S = 30
TAKEN_A_TURN = 8  # intervals of one source, so that none starves the others
DRAIN_S, CLIPS_S, PUBLISH_S = 3.0, 1.5, 3.0  # the parts of a shutdown


@dataclass
class Channel:
    """A source, and what the station knows of it."""

    source: Source
    effort: EffortLog
    signal: str | None = None
    detections: int = 0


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
        settings = self.settings = analyser.settings
        self.analyser, self.clock, self.zone, self._on_report = (
            analyser,
            clock,
            settings.station_zone,
            on_report,
        )
        self.outbox = Outbox(store)
        # Two stations that were both left unnamed must not evict each other from a broker.
        own = hashlib.sha256(
            f"{socket.gethostname()}{store.folder.resolve()}".encode()
        ).hexdigest()[:8]
        self.publisher = Publisher(
            self.outbox,
            broker,
            f"songpost-{settings.station}-{own}",
            status_topic=f"songpost/{settings.station}/status",
            birth_topic=subscribers.HOME_ASSISTANT_BIRTH if settings.mqtt.home_assistant else None,
        )
        self.clips, self.audit = ClipKeeper(store, settings.clips, analyser.model), Audit(analyser)
        self.channels = [
            Channel(
                source,
                EffortLog(
                    settings.station,
                    source.name,
                    clock if source.is_live else None,
                    self.outbox.add_summary,
                ),
            )
            for source in sources
        ]
        self.threads = [self.publisher.thread, self.clips.thread]  # the station ends if one dies
        self._has_work, self._is_stopping = threading.Event(), False
        self._published: tuple[object, float] = (
            None,
            0.0,
        )  # the state in the last health message, and when
        for source in sources:
            source.has_work = self._has_work

    def _note_settings(self, db: Db) -> None:
        history.set_zone(db, self.settings.station, self.zone)
        if self.settings.place:  # for exports only: no message carries it
            db.execute(
                "REPLACE INTO facts VALUES (?, ?)",
                (f"place/{self.settings.station}", json.dumps(self.settings.place)),
            )

    def _open_ledger(self, channel: Channel) -> None:
        """The time since the last run's last summary is lost time too."""
        last_s, clock = None, self.clock
        with suppress(StoreUnavailable), self.outbox.store.transaction() as db:
            last_s = history.last_accounted_s(db, self.settings.station, channel.source.name)
        if channel.source.is_live:
            clock.not_before_s = max(clock.not_before_s, last_s or 0)
            channel.effort.begin(
                min(clock.steady_s(), last_s - clock.offset_s) if last_s else clock.steady_s()
            )
            channel.effort.lose_until(clock.steady_s())
            channel.effort.totals["lost"] = 0
        elif last_s:
            channel.effort.begin(last_s)

    def open_ledgers(self) -> None:
        for channel in self.channels:
            self._open_ledger(channel)

    def start(self) -> None:
        with extended_start_timeout():
            self.analyser.warm_up()
        self.analyser.species_filter.at(None, self.clock.wall_s())
        self.outbox.add_write(self._note_settings)
        if self.settings.mqtt.home_assistant:
            self.publisher.retain(
                *subscribers.discovery(
                    self.settings.station, [each.source.name for each in self.channels]
                )
            )
        self.open_ledgers()
        self.outbox.commit()
        for thread in (
            self.publisher.thread,
            self.clips.thread,
            *(each.source.thread for each in self.channels),
        ):
            thread.start()

    def _account(self, channel: Channel, taken: Taken, item: Scored) -> Report:
        report = self.analyser.report(
            item, replay=False, time_doubtful=channel.source.is_live and self.clock.is_doubtful
        )
        mqtt = self.settings.mqtt
        if report.detections:
            self.outbox.add_report(
                report,
                subscribers.birdnet_go_letters(report, mqtt.birdnet_topic, self.zone)
                if mqtt.birdnet_topic
                else (),
            )
        kind: Kind = "dead" if item.fault else "gated" if item.gated else "analysed"
        channel.effort.record(
            taken.begin_s,
            report.duration_s,
            kind,
            (each.scientific_name for each in report.detections),
        )
        channel.signal, channel.detections = (
            item.fault or "ok",
            channel.detections + len(report.detections),
        )
        return report

    def turn(self) -> int:
        """One round over all sources. Returns how many intervals it analysed."""
        self.clock.check()
        self.analyser.species_filter.refresh()
        work = [
            (channel, taken)
            for channel in self.channels
            for taken in islice(iter(channel.source.take, None), TAKEN_A_TURN)
        ]
        items = list(self.analyser.scored(taken.interval for _, taken in work))
        reports = [
            self._account(channel, taken, item)
            for (channel, taken), item in zip(work, items, strict=True)
        ]
        for channel in self.channels:
            channel.source.supervise()
            if (settled_s := channel.source.settled_s()) is not None:
                channel.effort.lose_until(settled_s)
            for bookmark in channel.source.bookmarks():
                self.outbox.add_write(bookmark)
        self.outbox.commit()
        for report, item in zip(reports, items, strict=True):
            if report.detections:
                self.clips.offer(report.id, item.interval)
                if self.settings.mqtt.home_assistant:
                    self.publisher.retain(
                        subscribers.last_topic(report.station, report.source),
                        report.model_dump_json(),
                    )
            self._on_report(report)
        self.audit.observe(items)
        self._publish_health()
        return len(work)

    def _publish_health(self) -> None:
        state, now_s = (
            (problems(self), [(each.source.state, each.signal) for each in self.channels]),
            self.clock.steady_s(),
        )
        if state != self._published[0] or now_s - self._published[1] > HEALTH_EVERY_S:
            self._published = state, now_s
            self.publisher.retain(
                f"songpost/{self.settings.station}/health", health_of(self).model_dump_json()
            )

    def request_stop(self) -> None:
        """Safe in a signal handler: it takes no lock."""
        self._is_stopping = True

    def _check_threads(self) -> None:
        working = [
            each.source.thread
            for each in self.channels
            if not each.source.thread.is_alive() and each.source.state != "finished"
        ]
        for thread in (*self.threads, *working):
            if not thread.is_alive():
                raise SongpostError(
                    f"the thread {thread.name!r} has died; exiting, so as to be restarted"
                )

    def run(self) -> None:
        """Until a stop is requested, or every source has finished."""
        self.start()
        notify("READY=1")
        try:
            with Watchdog() as watchdog:
                while not self._is_stopping:
                    self._has_work.clear()
                    is_over = all(each.source.state == "finished" for each in self.channels)
                    if not self.turn():
                        if is_over:
                            break
                        self._has_work.wait(TURN_S)
                    self._check_threads()
                    watchdog.feed()
                self._drain()
        finally:
            self.close()

    def _drain(self) -> None:
        for channel in self.channels:
            channel.source.stop()
        deadline_s = time.monotonic() + DRAIN_S
        while self.turn() and time.monotonic() < deadline_s:
            pass

    def close(self) -> None:
        notify("STOPPING=1")
        for channel in self.channels:
            channel.source.stop()
            if channel.source.is_live and channel.source.state != "finished":
                channel.effort.lose_until(self.clock.steady_s())
            channel.effort.flush()
        self.outbox.commit()
        self.clips.close(CLIPS_S)
        self.publisher.close(PUBLISH_S)
