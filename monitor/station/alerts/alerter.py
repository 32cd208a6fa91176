"""Raising alerts, for a station or for a fleet's dashboard."""

import logging
import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import datetime

from monitor.settings import Settings
from monitor.station.alerts.alert import MEMORY, QUEUE_PREFIX, Alert
from monitor.station.alerts.birds import BirdNews
from monitor.station.alerts.digest import digests, last_due
from monitor.station.alerts.pacing import AlertSender
from monitor.station.alerts.restored import forgotten_time
from monitor.station.alerts.services import services_of
from monitor.station.alerts.troubles import Condition, TroubleLog
from monitor.station.clock import Clock
from monitor.store import deliveries, names
from monitor.store.database import Db, Store, StoreUnavailable
from monitor.store.sightings import Assessment

log = logging.getLogger(__name__)

CHECK_EVERY_S = 2.0

Conditions = Callable[[], Mapping[str, Condition]]  # by station


class Alerter:
    def __init__(self, settings: Settings, store: Store, clock: Clock) -> None:
        self.senders = [
            AlertSender(service, settings, store, clock) for service in services_of(settings.alerts)
        ]
        self._settings = settings.alerts
        self._zone = settings.station_zone
        self._store = store
        self._clock = clock
        self._birds = BirdNews(settings.alerts, store.translation)
        remembered = names.recall(store, MEMORY)
        self._troubles = TroubleLog(
            settings.alerts.trouble_after_s, clock, remembered.get("troubles", ())
        )
        self._digest_s: float | None = remembered.get("digest_s")  # when the last one was due
        self._remembered = remembered
        self._forgotten_s = forgotten_time(store)
        self.stopping = threading.Event()
        self._discard_for_removed_services()

    def _discard_for_removed_services(self) -> None:
        in_use = {sender.queue.service for sender in self.senders}
        with suppress(StoreUnavailable), self._store.transaction() as db:
            for service, count in deliveries.waiting(db).items():
                if service.startswith(QUEUE_PREFIX) and service not in in_use:
                    log.warning("%d %s are dropped, since it has left alerts.urls", count, service)
                    deliveries.discard(db, service)

    def note_recording(self) -> None:
        """Old recordings are told of together, once no more are being read."""
        for sender in self.senders:
            sender.read_recording_s = self._clock.steady_s()

    def add_birds(self, db: Db, assessment: Assessment, arrived_s: float | None = None) -> None:
        """Within the transaction that stores the report, so that a crash loses neither.

        `arrived_s` is when its recording came into a watched folder.
        """
        since_s, until_s = self._forgotten_s
        if arrived_s and since_s <= arrived_s < until_s:
            return
        now_s = self._clock.wall_s()
        if assessment.report.file:
            self.note_recording()
        for alert in self._birds.alerts(db, assessment, now_s):
            for sender in self.senders:
                sender.queue.add(db, alert.model_dump_json(), now_s)

    def _digests(self, running: Collection[str]) -> list[Alert]:
        """A digest that fell due while nothing ran is sent late, but only the latest."""
        if self._settings.digest_at is None or self._clock.is_doubtful:
            return []
        now = datetime.fromtimestamp(self._clock.wall_s(), self._zone)
        due = last_due(self._settings.digest_at, now)
        found = []
        if self._digest_s is not None and due.timestamp() > self._digest_s:
            with self._store.transaction() as db:
                found = list(digests(db, due, self._store.translation, running))
        self._digest_s = due.timestamp()
        return found

    def check(self, conditions: Mapping[str, Condition]) -> None:
        """Raise the alerts that come with time: troubles, and the digest."""
        alerts = self._troubles.alerts(conditions) if self._settings.troubles else []
        with suppress(StoreUnavailable):
            alerts += self._digests(conditions)
        for alert in alerts:
            for sender in self.senders:
                sender.queue.add_alone(alert.model_dump_json(), self._clock.wall_s())
        memory = {"troubles": sorted(self._troubles.told), "digest_s": self._digest_s}
        if memory != self._remembered:
            names.remember(self._store, MEMORY, memory)
            self._remembered = memory

    def keep_checking(self, conditions: Conditions) -> None:
        while not self.stopping.wait(CHECK_EVERY_S):
            with suppress(StoreUnavailable, OSError):
                self.check(conditions())
