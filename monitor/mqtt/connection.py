"""One connection to an MQTT broker, driven by the thread that uses it.

A new client serves each connection, so nothing waits unseen in paho's own queue.
"""

import ssl
import struct
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from monitor import topics
from monitor.common.errors import SongpostError
from monitor.mqtt.broker import Broker
from monitor.mqtt.privacy import without_places

CONNECT_S = 4.0
ANSWER_S = 10.0
SESSION_S = 30 * 86_400  # for which the broker keeps a durable session
MOST_IN_FLIGHT = 20
PACKET_OVERHEAD_BYTES = 10
LARGEST_PACKET_BYTES = 1 << 28

# MQTT 5's reason codes
UNSUPPORTED_PROTOCOL = 132
BAD_LOGIN = 134
NOT_AUTHORISED = 135
TOO_LARGE = 149

EMBEDDED_REASON = "Songpost's embedded broker speaks only MQTT 3.1.1"

Will = tuple[str, str]  # the topic and payload that the broker publishes if we vanish


class BrokerError(SongpostError):
    """The connection failed or ended."""


class BrokerHungUp(BrokerError):
    """The broker closed the connection."""


class _NeedsOlderProtocol(BrokerError):
    """The broker may not know MQTT 5."""


class _IsEmbedded(_NeedsOlderProtocol):
    """The broker has said that it is a station's own."""


class _Silent(BrokerError):
    """The broker keeps the connection open, and does not answer."""


def _durable_session() -> dict[str, Any]:
    """The options of an MQTT 5 connection whose messages the broker keeps while it is away."""
    properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
    properties.SessionExpiryInterval = SESSION_S
    properties.ReceiveMaximum = 1000
    return {"clean_start": False, "properties": properties}


class Connection:
    def __init__(
        self, broker: Broker, client_id: str, *, is_v5: bool, will: Will | None, durable: bool
    ) -> None:
        self.broker = broker
        self.is_v5 = is_v5
        self.is_embedded = False
        self.inbox: list[paho.MQTTMessage] = []
        self._answers: dict[int, ReasonCode] = {}  # by packet id
        self._connack: tuple[ReasonCode, Properties | None] | None = None
        self._client = paho.Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if is_v5 else not durable,
            protocol=paho.MQTTv5 if is_v5 else paho.MQTTv311,
            reconnect_on_failure=False,
            manual_ack=durable,
        )
        self._set_callbacks()
        self._client.connect_timeout = CONNECT_S
        if broker.login:
            self._client.username_pw_set(*broker.login)
        if broker.tls:
            self._client.tls_set_context(broker.tls)
        if will:
            self._client.will_set(*will, qos=1, retain=True)
        try:
            self._open(_durable_session() if is_v5 and durable else {})
            limits = self._check_connack()
        except BrokerError:
            self.close()
            raise
        self._max_packet_bytes = getattr(limits, "MaximumPacketSize", LARGEST_PACKET_BYTES)
        self.max_in_flight = min(getattr(limits, "ReceiveMaximum", MOST_IN_FLIGHT), MOST_IN_FLIGHT)

    def _set_callbacks(self) -> None:
        """Each is given paho's client and user data first, which are of no use here."""

        def on_connect(_: Any, __: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
            self._connack = reason, properties

        def on_publish(_: Any, __: Any, mid: int, reason: ReasonCode, properties: Any) -> None:
            self._answers[mid] = reason

        def on_subscribe(_: Any, __: Any, mid: int, reasons: Any, properties: Any) -> None:
            self._answers[mid] = max(reasons, key=lambda reason: reason.value)  # the worst

        def on_unsubscribe(_: Any, __: Any, mid: int, reasons: Any, properties: Any) -> None:
            self._answers[mid] = ReasonCode(PacketTypes.UNSUBACK)

        def on_message(_: Any, __: Any, message: paho.MQTTMessage) -> None:
            self.inbox.append(message)

        self._client.on_connect = on_connect
        self._client.on_publish = on_publish
        self._client.on_subscribe = on_subscribe
        self._client.on_unsubscribe = on_unsubscribe
        self._client.on_message = on_message

    def _open(self, options: dict[str, Any]) -> None:
        """Connect, and wait for the broker's first answer, its CONNACK."""
        broker = self.broker
        try:
            self._client.connect(broker.host, broker.port, broker.settings.keepalive_s, **options)
            self._until(lambda: self._connack is not None, CONNECT_S)
        except ssl.SSLCertVerificationError as error:
            raise BrokerError(
                f"the certificate of the broker at {broker} is not trusted "
                f"({error.verify_message}); check mqtt.ca_file and the host's name"
            ) from None
        except OSError as error:
            raise BrokerError(
                f"cannot reach the broker at {broker}: {error.strerror or error}; "
                "check that it is running"
            ) from None
        except BrokerHungUp:
            if self._connack is None:
                wanted = "a client certificate" if broker.tls else "mqtts://"
                raise _NeedsOlderProtocol(
                    f"the broker at {broker} closed the connection without an answer; "
                    f"it may want {wanted}"
                ) from None

    def _check_connack(self) -> Properties | None:
        """Raise if the broker refused us, or else return the limits that it stated."""
        assert self._connack
        reason, properties = self._connack
        if reason.value in (BAD_LOGIN, NOT_AUTHORISED):
            raise BrokerError(
                f"the broker at {self.broker} refused the login ({reason}); "
                "check the user name and password"
            )
        if getattr(properties, "ReasonString", None) == EMBEDDED_REASON:
            raise _IsEmbedded(f"{EMBEDDED_REASON}; set mqtt.protocol to auto")
        if reason.is_failure:
            kind = _NeedsOlderProtocol if reason.value == UNSUPPORTED_PROTOCOL else BrokerError
            raise kind(f"the broker at {self.broker} refused the connection: {reason}")
        return properties

    def take_inbox(self) -> list[paho.MQTTMessage]:
        messages = self.inbox
        self.inbox = []
        return messages

    def poll(self, wait_s: float) -> None:
        """Send and receive what is ready, waiting up to `wait_s` for something to come."""
        try:
            failed = self._client.loop(wait_s)
        except (OSError, ValueError, KeyError, struct.error):
            failed = paho.MQTT_ERR_PROTOCOL  # what answered does not speak MQTT
        if failed or self._client.socket() is None:
            raise BrokerHungUp(f"the connection to the broker at {self.broker} was lost")

    def _until(self, is_done: Callable[[], bool], patience_s: float) -> None:
        deadline_s = time.monotonic() + patience_s
        while not is_done():
            if time.monotonic() > deadline_s:
                raise _Silent(f"the broker at {self.broker} does not answer")
            self.poll(0.2)

    def publish(
        self,
        messages: Sequence[tuple[str, str]],
        answers: dict[int, ReasonCode],
        *,
        retain: bool = False,
    ) -> None:
        """Send (topic, payload) at QoS 1, and fill `answers` by position, even if the line drops."""
        positions = {}  # by packet id
        for position, (topic, payload) in enumerate(messages):
            if len(f"{topic}{payload}".encode()) + PACKET_OVERHEAD_BYTES > self._max_packet_bytes:
                answers[position] = ReasonCode(PacketTypes.DISCONNECT, identifier=TOO_LARGE)
            else:
                sent = self._client.publish(topic, without_places(payload), qos=1, retain=retain)
                positions[sent.mid] = position
        try:
            self._until(lambda: positions.keys() <= self._answers.keys(), ANSWER_S)
        finally:
            for mid, position in positions.items():
                if mid in self._answers:
                    answers[position] = self._answers.pop(mid)

    def subscribe(self, filters: Sequence[str]) -> bool:
        """False if the broker refused one of them."""
        options: Any = SubscribeOptions(qos=1, noLocal=True) if self.is_v5 else 1
        _, mid = self._client.subscribe([(topic, options) for topic in filters])
        self._until(lambda: mid in self._answers, ANSWER_S)
        return not self._answers.pop(mid or 0).is_failure

    def ping(self) -> None:
        """Wait for a sign of life. Paho has no ping, but a broker must answer any UNSUBSCRIBE."""
        _, mid = self._client.unsubscribe(topics.PING)
        self._until(lambda: mid in self._answers, ANSWER_S)
        del self._answers[mid or 0]

    def acknowledge(self, messages: Sequence[paho.MQTTMessage]) -> None:
        """In a durable session, the broker keeps each message until this is called."""
        for message in messages:
            self._client.ack(message.mid, message.qos)

    def close(self, *, cleanly: bool = False) -> None:
        """Unless cleanly, the broker publishes the will."""
        if cleanly:
            self._client.disconnect()
        with suppress(OSError):
            if socket := self._client.socket():
                socket.close()


def _refuses_v5(broker: Broker, client_id: str) -> bool:
    """Ask with nothing but an id. A broker that hangs on a will or a login can still refuse that."""
    try:
        bare = Connection(
            replace(broker, login=None), client_id, is_v5=True, will=None, durable=False
        )
    except BrokerError as error:
        return isinstance(error, _NeedsOlderProtocol)
    bare.close(cleanly=True)
    return False


def connect(
    broker: Broker, client_id: str, *, will: Will | None = None, durable: bool = False
) -> Connection:
    """With MQTT 5 where the broker has it, since only 5 tells of a refused message."""
    protocol = broker.settings.protocol
    opened = partial(Connection, broker, client_id, will=will, durable=durable)
    if protocol != "auto":
        return opened(is_v5=protocol == "5")
    is_embedded = False
    try:
        return opened(is_v5=True)
    except _NeedsOlderProtocol as refusal:
        is_embedded = isinstance(refusal, _IsEmbedded)
    except _Silent:
        if not _refuses_v5(broker, f"{client_id}-probe"):
            raise
    connection = opened(is_v5=False)
    connection.is_embedded = is_embedded
    return connection
