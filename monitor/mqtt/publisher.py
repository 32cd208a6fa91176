"""The thread that empties the outbox into the broker, in order, and keeps retained state there."""

import logging
import threading
import time
from collections import Counter
from contextlib import closing
from itertools import takewhile

from paho.mqtt.reasoncodes import ReasonCode

from monitor.common.backoff import Backoff
from monitor.messages import BrokerHealth
from monitor.mqtt.broker import Broker
from monitor.mqtt.connection import NOT_AUTHORISED, BrokerError, BrokerHungUp, Connection, connect
from monitor.mqtt.limits import broker_health
from monitor.mqtt.namesake import NamesakeWatch
from monitor.store.outbox import Message, Outbox

log = logging.getLogger(__name__)

RECONNECT = Backoff(first_s=0.5, longest_s=15.0, growth=1.5, reset_after_s=15.0)
SET_ASIDE_S = 300  # before a refused topic or message is offered again
MOST_FAILURES = 3  # connections that a message may end before it is set aside
# After an outage, sending begins slowly, since the broker's subscribers must return too.
RAMP_S = 10
RAMP_SHARE = 0.2
CONFIRM_AFTER_S = 1.0  # a message is confirmed once the broker answers this long after its ack
AUTOSAVE_MARGIN = 1.1  # a broker's save begins late, and takes time
IDLE_S = 0.5


def _unexpired[K](until_s: dict[K, float]) -> list[K]:
    """Remove the keys whose time has passed, and return the rest."""
    now_s = time.monotonic()
    for key in [key for key, end_s in until_s.items() if end_s < now_s]:
        del until_s[key]
    return list(until_s)


def _failure_key(message: Message) -> int | str:
    """Its row, or its topic if it has none."""
    return message.seq or message.topic


class Publisher:
    def __init__(
        self,
        outbox: Outbox,
        broker: Broker,
        client_id: str,
        *,
        status_topic: str | None = None,
        health_topic: str | None = None,
        birth_topic: str | None = None,
    ) -> None:
        """`online` on `birth_topic` means that a subscriber wants the retained messages again."""
        self._outbox = outbox
        self._broker = broker
        self._client_id = client_id
        self._status_topic = status_topic
        self._birth_topic = birth_topic
        self._retained: dict[str, str] = {status_topic: "online"} if status_topic else {}
        self._denied_topics: dict[str, float] = {}  # until when
        self._set_aside_rows: dict[int, float] = {}  # until when
        self._failures: Counter[int | str] = Counter()  # connections that each message has ended
        self._outage: str | None = None
        self._refusal: str | None = None
        self._has_lasted = False  # the latest connection, for long enough to confirm a message
        self._closing = threading.Event()  # finish what can be sent
        self._closed = threading.Event()  # send no more
        self.namesake = NamesakeWatch(health_topic) if health_topic else None
        self.broker_health: BrokerHealth | None = None  # as of the latest connection
        self.delivered = 0
        self.thread = threading.Thread(target=self._work, name="publisher", daemon=True)

    @property
    def problem(self) -> str | None:
        if self._outage:
            return self._outage
        return self._refusal if self._denied_topics or self._set_aside_rows else None

    @property
    def is_stuck(self) -> bool:
        """All that is left in the outbox has been refused."""
        if not self._refusal:
            return False
        return not self._outbox.oldest(1, list(self._denied_topics), list(self._set_aside_rows))

    def retain(self, topic: str, payload: str) -> None:
        """Only the latest for each topic is sent, and again on each new connection."""
        self._retained[topic] = payload
        self._outbox.pending.set()

    def close(self, patience_s: float) -> None:
        """Send what can be sent, for as long as `patience_s`. The rest stays in the outbox."""
        self._closing.set()
        self._outbox.pending.set()
        self.thread.join(patience_s)
        self._closed.set()
        self._outbox.pending.set()
        self.thread.join(0.5)

    def _work(self) -> None:
        for _ in RECONNECT.attempts(self._closing.is_set, self._closing.wait):
            if self._run_connection():
                return
        self._run_connection()  # a last try, so that a stop leaves as little as it can

    def _run_connection(self) -> bool:
        """True if the connection lasted until the publisher was closed."""
        will = (self._status_topic, "offline") if self._status_topic else None
        self._has_lasted = False
        try:
            with closing(connect(self._broker, self._client_id, will=will)) as connection:
                self._serve(connection)
        except BrokerError as error:
            self._outbox.requeue()
            if self._has_lasted:  # the next may too, if it begins with what is unconfirmed
                self._outbox.resume_deferred()
            if str(error) != self._outage:
                log.warning("%s; messages wait in the outbox", error)
            self._outage = str(error)
            return False
        return True

    def _greet(self, connection: Connection) -> None:
        """What each new connection begins with."""
        self.broker_health = broker_health(connection)
        protocol = self.broker_health.protocol
        log.info("connected to the broker at %s with MQTT %s", self._broker, protocol)
        self._outage = None
        for topic in self._denied_topics.keys() - self._failures.keys():  # its ACL may be new
            del self._denied_topics[topic]
        if self._birth_topic:
            connection.subscribe([self._birth_topic])
        if self.namesake:
            self.namesake.subscribe(connection)

    def _read_inbox(self, connection: Connection, retained_sent: dict[str, str]) -> None:
        inbox = connection.take_inbox()
        if any(each.topic == self._birth_topic and each.payload == b"online" for each in inbox):
            retained_sent.clear()
        if self.namesake:
            self.namesake.note_received(inbox)

    def _serve(self, connection: Connection) -> None:
        connected_s = time.monotonic()
        ramp_ends_s = connected_s + (RAMP_S if self._outage else 0)
        autosave_s = self._broker.settings.broker_autosave_s * AUTOSAVE_MARGIN
        self._greet(connection)
        retained_sent: dict[str, str] = {}
        while not self._closed.is_set():
            is_closing = self._closing.is_set()
            began_s = time.monotonic()
            self._outbox.pending.clear()
            self._read_inbox(connection, retained_sent)
            self._send_retained(connection, retained_sent)
            # The broker's next answer confirms all that it had acked by this time.
            acked_by_s = began_s - autosave_s - (0 if is_closing else CONFIRM_AFTER_S)
            if connected_s <= acked_by_s:
                self._has_lasted = True
                self._outbox.resume_deferred()
            if messages := self._next_batch(connection.max_in_flight):
                self._send(connection, messages)
                self._outbox.confirm(acked_by_s)
                self._keep_to_rate(len(messages), began_s, is_ramping=began_s <= ramp_ends_s)
            elif self._outbox.has_acked(acked_by_s):
                connection.ping()
                self._outbox.confirm(acked_by_s)
            elif is_closing:
                break
            else:
                self._outbox.pending.wait(IDLE_S)
                connection.poll(0)
        if self._status_topic:
            connection.publish([(self._status_topic, "offline")], {}, retain=True)
        connection.close(cleanly=True)

    def _keep_to_rate(self, count: int, began_s: float, *, is_ramping: bool) -> None:
        rate_hz = self._broker.settings.max_rate_hz
        if is_ramping:
            rate_hz *= RAMP_SHARE
        self._closed.wait(began_s + count / rate_hz - time.monotonic())

    def _next_batch(self, count: int) -> list[Message]:
        """A message that may have ended a connection goes alone, once all before it are confirmed."""
        messages = self._outbox.oldest(
            count, _unexpired(self._denied_topics), _unexpired(self._set_aside_rows)
        )
        trusted = list(takewhile(lambda message: message.seq not in self._failures, messages))
        if trusted or self._outbox.has_acked():
            return trusted
        return messages[:1]

    def _send_retained(self, connection: Connection, sent: dict[str, str]) -> None:
        """Send each retained payload that differs from the one in `sent`, and note it there."""
        for topic, payload in list(self._retained.items()):
            if sent.get(topic) == payload or topic in _unexpired(self._denied_topics):
                continue
            if self.namesake:
                self.namesake.note_sent(topic, payload)
            answers: dict[int, ReasonCode] = {}
            try:
                connection.publish([(topic, payload)], answers, retain=True)
            except BrokerHungUp:
                self._count_failure(Message(topic, payload))
                raise
            self._failures.pop(topic, None)
            if answers[0].is_failure:
                self._set_aside(Message(topic, payload), str(answers[0]), whole_topic=True)
            else:
                sent[topic] = payload

    def _send(self, connection: Connection, messages: list[Message]) -> None:
        answers: dict[int, ReasonCode] = {}  # by position
        try:
            connection.publish([(each.topic, each.payload) for each in messages], answers)
        except BrokerHungUp:
            unanswered = [each for at, each in enumerate(messages) if at not in answers]
            self._count_failure((unanswered or messages)[0])
            raise
        finally:
            self._note_answers([(messages[at], answer) for at, answer in answers.items()])

    def _note_answers(self, answered: list[tuple[Message, ReasonCode]]) -> None:
        accepted = [message for message, answer in answered if not answer.is_failure]
        self._outbox.acknowledge(accepted)
        self.delivered += len(accepted)
        for message, answer in answered:
            self._failures.pop(_failure_key(message), None)
            if answer.is_failure:
                self._set_aside(message, str(answer), whole_topic=answer.value == NOT_AUTHORISED)

    def _count_failure(self, message: Message) -> None:
        """MQTT 3.1.1 has no way to refuse a message but to hang up."""
        self._failures[_failure_key(message)] += 1
        if self._failures[_failure_key(message)] >= MOST_FAILURES:
            cause = "it hangs up each time, as it does on one that is too large"
            self._set_aside(message, cause, whole_topic=False)

    def _set_aside(self, message: Message, cause: str, *, whole_topic: bool) -> None:
        """Keep a refused message from holding up the others, for a while."""
        refusal = (
            f"the broker refuses a message of {len(message.payload)} bytes "
            f"on {message.topic} ({cause})"
        )
        if not self.problem:
            log.error(
                "%s; check its ACL and size limit. The message is kept, and others go on", refusal
            )
        self._refusal = refusal
        until_s = time.monotonic() + SET_ASIDE_S
        if whole_topic or not message.seq:
            self._denied_topics[message.topic] = until_s
        else:
            self._set_aside_rows[message.seq] = until_s
