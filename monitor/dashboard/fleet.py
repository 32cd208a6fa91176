"""Subscribing to a fleet. A message is acknowledged only once it is stored, and stored once."""

import json
import logging
import secrets
import time
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

from paho.mqtt.client import MQTTMessage

from monitor.common.errors import SongpostError
from monitor.messages import Health, Report, Summary
from monitor.mqtt.connection import Broker, BrokerError, Connection
from monitor.store import history
from monitor.store.database import Db, Store

log = logging.getLogger(__name__)

TOPICS = (
    "songpost/+/+/detections",
    "songpost/+/+/summary",
    "songpost/+/health",
    "songpost/+/status",
)
MAX_PAYLOAD_BYTES = 2 << 20
MOST_IN_A_COMMIT = 1000
RETRY_S = 0.5


def _store_health(db: Db, name: str, health: Health) -> None:
    if health.station != name:
        raise ValueError("it is on another station's topic")
    try:
        zone = ZoneInfo(health.timezone)
    except (KeyError, OSError):
        raise ValueError("its time zone is unknown") from None
    history.set_zone(db, name, zone)
    db.execute(
        "UPDATE stations SET health = ? WHERE name = ? AND NOT replay",
        (health.model_dump_json(), name),
    )
    if health.sunrise or health.sunset:
        day = datetime.fromisoformat(health.time).astimezone(zone).date()
        db.execute(
            "REPLACE INTO facts VALUES (?, ?)",
            (f"sun/{name}/{day}", json.dumps({"sunrise": health.sunrise, "sunset": health.sunset})),
        )


def store_message(db: Db, topic: str, payload: bytes) -> None:
    """Raises ValueError, before it has written anything, for a message that is malformed."""
    _, name, *_, kind = topic.split("/")
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise ValueError("it is over 2 MB")
    if kind == "health":
        _store_health(db, name, Health.model_validate_json(payload))
    elif kind == "status":
        if payload not in (b"online", b"offline") or not 0 < len(name) <= 64:
            raise ValueError("it is no status")
        db.execute(
            "UPDATE stations SET status = ? WHERE id = ?",
            (payload.decode(), history.station_row(db, name).id),
        )
    else:
        message = (Report if kind == "detections" else Summary).model_validate_json(payload)
        if (
            message.topic != topic
        ):  # a broker's ACL guards topics, so a station cannot speak for another
            raise ValueError("it is on another station's topic")
        if isinstance(message, Summary):
            history.add_summary(db, message)
        elif message.detections:
            history.add_report(db, message, time.time())


class Subscriber:
    def __init__(self, store: Store, broker: Broker) -> None:
        self._store, self._broker = store, broker
        self.is_stopping = False
        self.malformed = 0
        with store.transaction() as db:  # the same id finds the same session after a restart
            db.execute(
                "INSERT OR IGNORE INTO facts VALUES ('client', ?)",
                (f"songpost-dashboard-{secrets.token_hex(4)}",),
            )
            self._client_id = db.execute(
                "SELECT value FROM facts WHERE name = 'client'"
            ).fetchone()[0]

    def _keep(self, messages: list[MQTTMessage]) -> None:
        with self._store.transaction() as db:
            for message in messages:
                try:
                    if message.payload:  # an empty one only clears a retained topic
                        store_message(db, message.topic, bytes(message.payload))
                except ValueError as error:
                    self.malformed += 1
                    if self.malformed.bit_count() == 1:  # ever more rarely
                        log.warning(
                            "malformed message %d, on %r: %s",
                            self.malformed,
                            message.topic[:200],
                            str(error).splitlines()[0],
                        )

    def _listen(self, connection: Connection) -> None:
        if not connection.subscribe(TOPICS):
            raise BrokerError(
                f"the broker at {self._broker} refuses the subscription; let this user read songpost/#"
            )
        log.info("subscribed at %s", self._broker)
        while not self.is_stopping:
            count = 0
            connection.poll(0 if connection.inbox else 0.5)
            while count < len(connection.inbox) < MOST_IN_A_COMMIT:
                count = len(connection.inbox)
                connection.poll(0)
            messages, connection.inbox = connection.inbox, []
            self._keep(messages)
            connection.acknowledge(messages)

    def run(self) -> None:
        told = None
        while not self.is_stopping:
            try:
                with closing(self._broker.connect(self._client_id, durable=True)) as connection:
                    told = None
                    self._listen(connection)
            except SongpostError as error:
                if str(error) != told:
                    log.warning("%s; trying again", error)
                told = str(error)
                time.sleep(RETRY_S)
