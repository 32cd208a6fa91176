"""Noticing another station of the same name, whose messages would merge with this one's."""

import logging
import math
import time
from collections import deque
from collections.abc import Iterable

from paho.mqtt.client import MQTTMessage

from monitor.mqtt.connection import Connection
from monitor.mqtt.privacy import without_places

log = logging.getLogger(__name__)

REMEMBERED_S = 100  # a station publishes its health three times in this long
MOST_UNECHOED = 20
PROBLEM = (
    "another station on this broker has the same name, so their records merge; "
    "give each its own `station`"
)


class NamesakeWatch:
    """Listens on the station's own health topic, for a message that the station did not send."""

    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._own: deque[bytes] = deque(maxlen=MOST_UNECHOED)
        self._heard_s = -math.inf
        self._may_subscribe = True

    @property
    def problem(self) -> str | None:
        return PROBLEM if time.monotonic() - self._heard_s < REMEMBERED_S else None

    def subscribe(self, connection: Connection) -> None:
        """Some brokers refuse a subscription by hanging up. Those are not asked again."""
        if self._may_subscribe:
            self._may_subscribe = False
            connection.subscribe([self._topic])
            self._may_subscribe = True

    def note_sent(self, topic: str, payload: str) -> None:
        if topic == self._topic:
            self._own.append(without_places(payload).encode())  # as it is echoed

    def note_received(self, messages: Iterable[MQTTMessage]) -> None:
        for message in messages:
            is_live = message.topic == self._topic and message.payload and not message.retain
            if is_live and message.payload not in self._own:
                if not self.problem:
                    log.warning(PROBLEM)
                self._heard_s = time.monotonic()
