"""Subscribing to a fleet. A message is acknowledged only once it is stored, and stored once."""

import logging
import secrets
import time
from contextlib import closing

from paho.mqtt.client import MQTTMessage

from monitor import topics
from monitor.common.backoff import Backoff
from monitor.common.errors import SongpostError
from monitor.common.zones import find_zone
from monitor.messages import Health, Report, Summary
from monitor.mqtt.broker import Broker
from monitor.mqtt.connection import BrokerError, Connection, connect
from monitor.store import effort, facts, ingest, stations
from monitor.store.database import Db, Store
from monitor.store.sightings import FollowUp, assess

log = logging.getLogger(__name__)

FLEET_TOPICS = (
    topics.of_source(topics.ANY, topics.ANY, "detections"),
    topics.of_source(topics.ANY, topics.ANY, "summary"),
    topics.of_station(topics.ANY, "health"),
    topics.of_station(topics.ANY, "status"),
)
MAX_PAYLOAD_BYTES = 2 << 20
MOST_IN_A_COMMIT = 1000
# The wait never grows: when a broker returns, the stations' backlogs soon fill its queue.
RECONNECT = Backoff(first_s=0.5, longest_s=0.5)
# A broker's ACL guards topics, so refusing this keeps one station from speaking for another.
WRONG_TOPIC = "it is on another station's topic"


def _store_health(db: Db, station: str, payload: bytes) -> None:
    health = Health.model_validate_json(payload)
    if health.station != station:
        raise ValueError(WRONG_TOPIC)
    ingest.add_health(db, health, find_zone(health.timezone))


def _store_status(db: Db, station: str, payload: bytes) -> None:
    if payload not in (b"online", b"offline") or not 0 < len(station) <= 64:
        raise ValueError("it is no status")
    stations.set_status(db, station, payload.decode())


def _parsed[M: (Report, Summary)](kind: type[M], topic: str, payload: bytes) -> M:
    message = kind.model_validate_json(payload)
    if message.topic != topic:
        raise ValueError(WRONG_TOPIC)
    return message


def _store_report(db: Db, report: Report, follow_up: FollowUp | None) -> None:
    received_s = time.time()
    assessment = assess(db, report, received_s) if follow_up and report.detections else None
    if ingest.add_report(db, report, received_s) and follow_up and assessment:
        follow_up(db, assessment)


def store_message(db: Db, topic: str, payload: bytes, follow_up: FollowUp | None = None) -> None:
    """Raises ValueError, before it has written anything, for a message that is malformed."""
    station, kind = topics.station_and_kind(topic)
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise ValueError("it is over 2 MB")
    if kind == "health":
        _store_health(db, station, payload)
    elif kind == "status":
        _store_status(db, station, payload)
    elif kind == "summary":
        effort.add_summary(db, _parsed(Summary, topic, payload))
    else:
        _store_report(db, _parsed(Report, topic, payload), follow_up)


def _next_batch(connection: Connection) -> list[MQTTMessage]:
    """Wait briefly for a message, and then take those that have come with it."""
    connection.poll(0 if connection.inbox else 0.5)
    seen = 0
    while seen < len(connection.inbox) < MOST_IN_A_COMMIT:
        seen = len(connection.inbox)
        connection.poll(0)
    return connection.take_inbox()


class Subscriber:
    def __init__(self, store: Store, broker: Broker, follow_up: FollowUp | None = None) -> None:
        self._follow_up = follow_up
        self._store = store
        self._broker = broker
        self._is_stopping = False
        self._malformed = 0
        self._failure: str | None = None
        self._has_listened = False
        self.resumed_s = 0.0  # when it last got over a failure
        with store.transaction() as db:
            self._client_id = facts.client_id(db, f"songpost-dashboard-{secrets.token_hex(4)}")

    @property
    def problem(self) -> str | None:
        """Why no news of the fleet is coming in."""
        if self._failure or self._has_listened:
            return self._failure
        return f"it is still connecting to the broker at {self._broker}"

    def request_stop(self) -> None:
        """Safe in a signal handler: it takes no lock."""
        self._is_stopping = True

    def _note_malformed(self, topic: str, error: ValueError) -> None:
        """Logs the 1st, 2nd, 4th, 8th and so on, so that a flood takes few lines."""
        self._malformed += 1
        if self._malformed.bit_count() == 1:
            cause = str(error).splitlines()[0]
            log.warning("malformed message %d, on %r: %s", self._malformed, topic[:200], cause)

    def _store_all(self, messages: list[MQTTMessage]) -> None:
        with self._store.transaction() as db:
            for message in messages:
                if not message.payload:  # it only clears a retained topic
                    continue
                try:
                    store_message(db, message.topic, bytes(message.payload), self._follow_up)
                except ValueError as error:
                    self._note_malformed(message.topic, error)

    def _listen(self, connection: Connection) -> None:
        if not connection.subscribe(FLEET_TOPICS):
            raise BrokerError(
                f"the broker at {self._broker} refuses the subscription; "
                f"let this user read {topics.EVERYTHING}"
            )
        subscribed_s = time.time()
        log.info("subscribed at %s", self._broker)
        while not self._is_stopping:
            messages = _next_batch(connection)
            self._store_all(messages)
            connection.acknowledge(messages)
            if self._failure:
                self.resumed_s = subscribed_s
            self._failure = None
            self._has_listened = True

    def run(self) -> None:
        """Until a stop is requested."""
        for _ in RECONNECT.attempts(lambda: self._is_stopping, time.sleep):
            try:
                with closing(connect(self._broker, self._client_id, durable=True)) as connection:
                    self._listen(connection)
                    return
            except SongpostError as error:
                if str(error) != self._failure:
                    log.warning("%s; trying again", error)
                self._failure = str(error)
