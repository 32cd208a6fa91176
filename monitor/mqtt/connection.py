"""One connection to an MQTT broker, driven by the thread that uses it.

A new client serves each connection, so nothing waits unseen in paho's own queue.
"""

import ssl
import struct
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from monitor.common.errors import SongpostError, UsageError
from monitor.settings import MQTT_PORTS, MqttSettings

DEFAULT_URL = "mqtt://127.0.0.1:1883"
CONNECT_S, ANSWER_S = 4.0, 10.0
SESSION_S = 30 * 86_400
PACKET_OVERHEAD = 10
UNSUPPORTED_PROTOCOL, BAD_LOGIN, NOT_AUTHORISED, TOO_LARGE = 132, 134, 135, 149


class BrokerError(SongpostError):
    """The connection failed or ended."""


class BrokerHungUp(BrokerError):
    pass


class _NeedsOlderProtocol(BrokerError):
    pass


@dataclass(frozen=True)
class Broker:
    """Where and how to connect."""

    settings: MqttSettings
    host: str
    port: int
    login: tuple[str, str | None] | None
    tls: ssl.SSLContext | None

    @classmethod
    def of(cls, settings: MqttSettings) -> "Broker":
        url = urlsplit(settings.url.get_secret_value() if settings.url else DEFAULT_URL)
        user = unquote(url.username) if url.username else settings.username
        password = (
            unquote(url.password) if url.password else settings.secret("SONGPOST_MQTT_PASSWORD")
        )
        tls = None
        if MQTT_PORTS[url.scheme] == MQTT_PORTS["mqtts"]:
            try:
                tls = ssl.create_default_context(cafile=settings.ca_file)
                if settings.cert_file:
                    tls.load_cert_chain(settings.cert_file, settings.key_file, password="")
            except OSError as error:
                raise UsageError(
                    f"cannot load mqtt's ca_file, cert_file or key_file: {error}"
                ) from None
        elif settings.ca_file or settings.cert_file:
            raise UsageError(
                "mqtt has certificates but its URL is not encrypted; begin it with mqtts://"
            )
        if password and not user:
            raise UsageError("mqtt has a password but no user; set mqtt.username")
        return cls(
            settings,
            url.hostname or "",
            url.port or MQTT_PORTS[url.scheme],
            (user, password) if user else None,
            tls,
        )

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def connect(
        self, client_id: str, *, will: tuple[str, str] | None = None, durable: bool = False
    ) -> "Connection":
        """MQTT 5 where the broker has it, since only 5 tells of a refused message."""
        try:
            return Connection(self, client_id, self.settings.protocol != "3.1.1", will, durable)
        except _NeedsOlderProtocol:
            if self.settings.protocol != "auto":
                raise
        return Connection(self, client_id, False, will, durable)


class Connection:
    def __init__(
        self,
        broker: Broker,
        client_id: str,
        is_v5: bool,
        will: tuple[str, str] | None,
        durable: bool,
    ) -> None:
        self.broker, self.is_v5 = broker, is_v5
        self.inbox: list[paho.MQTTMessage] = []
        self._answers: dict[int, ReasonCode] = {}
        self._greeting: tuple[ReasonCode, Properties | None] | None = None
        client = self._client = paho.Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            None if is_v5 else not durable,
            protocol=paho.MQTTv5 if is_v5 else paho.MQTTv311,
            reconnect_on_failure=False,
            manual_ack=durable,
        )
        client.on_connect = lambda _, __, ___, reason, properties: setattr(
            self, "_greeting", (reason, properties)
        )
        client.on_publish = lambda _, __, mid, reason, ___: self._answers.update({mid: reason})
        client.on_subscribe = lambda _, __, mid, reasons, ___: self._answers.update(
            {mid: max(reasons, key=lambda r: r.value)}
        )
        client.on_unsubscribe = lambda _, __, mid, *___: self._answers.update(
            {mid: ReasonCode(PacketTypes.UNSUBACK)}
        )
        client.on_message = lambda _, __, message: self.inbox.append(message)
        client.connect_timeout = CONNECT_S
        if broker.login:
            client.username_pw_set(*broker.login)
        if broker.tls:
            client.tls_set_context(broker.tls)
        if will:
            client.will_set(*will, qos=1, retain=True)
        options: dict[str, Any] = {}
        if is_v5 and durable:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval, properties.ReceiveMaximum = SESSION_S, 1000
            options = {"clean_start": False, "properties": properties}
        try:
            self._greet(options)
        except BrokerError:
            self.close()
            raise

    def _greet(self, options: dict[str, Any]) -> None:
        broker, where = self.broker, f"the broker at {self.broker}"
        try:
            self._client.connect(broker.host, broker.port, broker.settings.keepalive_s, **options)
            self._until(lambda: self._greeting is not None, CONNECT_S)
        except ssl.SSLCertVerificationError as error:
            raise BrokerError(
                f"the certificate of {where} is not trusted ({error.verify_message}); check mqtt.ca_file and the host's name"
            ) from None
        except OSError as error:
            raise BrokerError(
                f"cannot reach {where}: {error.strerror or error}; check that it is running"
            ) from None
        except BrokerHungUp:
            if self._greeting is None:
                advice = (
                    "it may want a client certificate" if broker.tls else "it may want mqtts://"
                )
                raise _NeedsOlderProtocol(
                    f"{where} closed the connection without an answer; {advice}"
                ) from None
        assert self._greeting
        reason, properties = self._greeting
        if reason.value in (BAD_LOGIN, NOT_AUTHORISED):
            raise BrokerError(
                f"{where} refused the login ({reason}); check the user name and password"
            )
        if reason.is_failure:
            raise (_NeedsOlderProtocol if reason.value == UNSUPPORTED_PROTOCOL else BrokerError)(
                f"{where} refused the connection: {reason}"
            )
        self._largest = getattr(properties, "MaximumPacketSize", 1 << 28)
        self.window = min(getattr(properties, "ReceiveMaximum", 20), 20)  # messages in flight

    def poll(self, wait_s: float) -> None:
        try:
            failed = self._client.loop(wait_s)
        except (OSError, ValueError, KeyError, struct.error):
            failed = paho.MQTT_ERR_PROTOCOL  # what answered does not speak MQTT
        if failed or self._client.socket() is None:
            raise BrokerHungUp(f"the connection to the broker at {self.broker} was lost")

    def _until(self, is_done: Callable[[], bool], patience_s: float) -> None:
        deadline = time.monotonic() + patience_s
        while not is_done():
            if time.monotonic() > deadline:
                raise BrokerError(f"the broker at {self.broker} does not answer")
            self.poll(0.2)

    def publish(
        self,
        messages: Sequence[tuple[str, str]],
        answers: dict[int, ReasonCode],
        *,
        retain: bool = False,
    ) -> None:
        """Send (topic, payload) at QoS 1, and fill `answers` by position, even if the line drops."""
        mids = {}
        for position, (topic, payload) in enumerate(messages):
            if len(f"{topic}{payload}".encode()) + PACKET_OVERHEAD > self._largest:
                answers[position] = ReasonCode(PacketTypes.DISCONNECT, identifier=TOO_LARGE)
            else:
                mids[self._client.publish(topic, payload, qos=1, retain=retain).mid] = position
        try:
            self._until(lambda: mids.keys() <= self._answers.keys(), ANSWER_S)
        finally:
            answers.update(
                {
                    position: self._answers.pop(mid)
                    for mid, position in mids.items()
                    if mid in self._answers
                }
            )

    def subscribe(self, topics: Sequence[str]) -> bool:
        """False if the broker refused one of them."""
        _, mid = self._client.subscribe([(topic, 1) for topic in topics])
        self._until(lambda: mid in self._answers, ANSWER_S)
        return not self._answers.pop(mid or 0).is_failure

    def ping(self) -> None:
        """Paho offers no ping, but a broker must answer the end of a subscription never made."""
        _, mid = self._client.unsubscribe("songpost/ping")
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
