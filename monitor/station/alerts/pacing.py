"""Sending one service's alerts: gathered into few messages, within the cap and outside quiet hours."""

import logging
import math
from collections.abc import Sequence
from datetime import datetime
from typing import get_args

from monitor.settings import Settings, slug
from monitor.settings.times_of_day import is_between
from monitor.station.alerts.alert import (
    QUEUE_PREFIX,
    Alert,
    Kind,
    Notice,
    notice_of,
    one_for_each_bird,
)
from monitor.station.alerts.services import Clip, Service
from monitor.station.clock import Clock
from monitor.station.sender import BAD_CONTENT, CLIP_WAIT_S, Sender, Undelivered
from monitor.store import clips, names, sightings
from monitor.store.database import Store
from monitor.store.deliveries import Delivery, DeliveryQueue

log = logging.getLogger(__name__)

MOST_AT_ONCE = 10_000
HOUR_S = 3600
GATHER_S = {"bird": CLIP_WAIT_S, "trouble": 3.0, "digest": 3.0}  # for another of the same kind
LONGEST_GATHER_S = 600
READING_PAUSE_S = 15  # a longer pause in recordings means that a card has been read
LONGEST_READING_S = 6 * HOUR_S
LONGEST_HOLD_S = 2 * 86_400  # any that is longer comes from a wrong clock
CLIP_SUSPECT_AFTER = 10  # failures, of which a service gives no reason


class AlertSender(Sender):
    def __init__(self, service: Service, settings: Settings, store: Store, clock: Clock) -> None:
        name = QUEUE_PREFIX + service.name
        super().__init__(DeliveryQueue(store, name), clock, name)
        self.read_recording_s = -math.inf  # when that last happened, on the steady clock
        self._service = service
        self._settings = settings.alerts
        self._zone = settings.station_zone
        self._sent_s: dict[str, list[float]] = names.recall(store, name)  # by kind

    def _is_quiet(self) -> bool:
        quiet_hours = self._settings.quiet_hours
        now = datetime.fromtimestamp(self.clock.wall_s(), self._zone)
        return quiet_hours is not None and is_between(quiet_hours, now.time())

    def _sent_this_hour(self, kind: Kind) -> list[float]:
        return [each for each in self._sent_s.get(kind, ()) if self.is_recent(each, HOUR_S)]

    def _is_held(self, delivery: Delivery, alert: Alert) -> bool:
        """Whether it waits for the end of a first dawn, or of a card."""
        if 0 < alert.not_before_s - self.clock.wall_s() < LONGEST_HOLD_S:
            return True
        is_reading = self.clock.steady_s() - self.read_recording_s < READING_PAUSE_S
        may_wait = self.is_recent(delivery.added_s, LONGEST_READING_S) and not self.is_ending
        return alert.is_from_old_recording and is_reading and may_wait

    def _is_gathering(self, kind: Kind, deliveries: Sequence[Delivery]) -> bool:
        may_follow = self.is_recent(deliveries[-1].added_s, GATHER_S[kind]) and not self.is_ending
        return may_follow and self.is_recent(deliveries[0].added_s, LONGEST_GATHER_S)

    def _standing(self, alerts: Sequence[Alert]) -> list[Alert]:
        """Without the birds that a reviewer has rejected while they waited."""
        if not any(alert.bird for alert in alerts):
            return list(alerts)
        with self.queue.store.transaction() as db:
            return [
                alert
                for alert in alerts
                if alert.bird
                and sightings.is_counted(db, alert.bird.report_id, alert.bird.scientific_name)
            ]

    def _first_clip(self, alerts: Sequence[Alert]) -> Clip | None:
        if self._settings.attach_clips and self._service.takes_clips:
            for bird in filter(None, (alert.bird for alert in alerts)):
                if flac := clips.read_clip(self.queue.store.folder, bird.report_id):
                    return Clip(f"{slug('bird ' + bird.scientific_name)}.flac", flac)
        return None

    def _send(self, notice: Notice, clip: Clip | None) -> None:
        """A service that will not take a clip must not keep the alert from its reader."""
        try:
            self._service.send(notice, clip)
        except Undelivered as error:
            has_long_failed = self.failures >= CLIP_SUSPECT_AFTER
            if not clip or not (error.status in BAD_CONTENT or has_long_failed):
                raise
            self._service.send(notice)
            log.warning("%s took an alert only without its clip", self._service.name)

    def _send_together(self, kind: Kind, due: dict[Delivery, Alert]) -> None:
        alerts = one_for_each_bird(self._standing(list(due.values())))
        if alerts:
            self._send(notice_of(alerts, self._service.most_characters), self._first_clip(alerts))
            self._sent_s[kind] = [*self._sent_this_hour(kind), self.clock.wall_s()]
        self.queue.finish(list(due))
        names.remember(self.queue.store, self.queue.service, self._sent_s)

    def send_next(self) -> bool:
        if self._is_quiet():
            return False
        waiting = {
            delivery: Alert.model_validate_json(delivery.body)
            for delivery in self.queue.oldest(MOST_AT_ONCE)
        }
        for kind in get_args(Kind):
            due = {
                delivery: alert
                for delivery, alert in waiting.items()
                if alert.kind == kind and not self._is_held(delivery, alert)
            }
            is_capped = len(self._sent_this_hour(kind)) >= self._settings.max_per_hour
            if due and not is_capped and not self._is_gathering(kind, list(due)):
                self._send_together(kind, due)
                return True
        return False
