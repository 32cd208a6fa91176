"""The thread that empties the outbox into the broker, in order, and keeps retained state there."""

import logging
import threading
import time
from collections import Counter
from itertools import takewhile
from typing import TypeVar

from paho.mqtt.reasoncodes import ReasonCode

from monitor.mqtt.connection import NOT_AUTHORISED, Broker, BrokerError, BrokerHungUp, Connection
from monitor.store.outbox import Letter, Outbox

log = logging.getLogger(__name__)

RETRY_S = (0.5, 15.0)  # the first and the longest wait before connecting again
SET_ASIDE_S = 300  # before a refused topic or message is offered again
STRIKES = 3  # connections that a message may end before it is set aside
RAMP_S, RAMP_SHARE = 10, 0.2  # after a broker returns, its subscribers need time to do so too
SETTLE_S = 1.0  # a message is forgotten once the broker answers this long after taking it
IDLE_S = 0.5
K = TypeVar("K")


def _unexpired(until_s: dict[K, float]) -> list[K]:
    for key in [key for key, end_s in until_s.items() if end_s < time.monotonic()]:
        del until_s[key]
    return list(until_s)


class Publisher:
    def __init__(
        self,
        outbox: Outbox,
        broker: Broker,
        client_id: str,
        *,
        status_topic: str | None = None,
        birth_topic: str | None = None,
    ) -> None:
        """`online` on `birth_topic` means that a subscriber wants the retained messages again."""
        self._outbox, self._broker, self._client_id = outbox, broker, client_id
        self._status_topic, self._birth_topic = status_topic, birth_topic
        self._retained: dict[str, str] = {status_topic: "online"} if status_topic else {}
        self._denied_topics: dict[str, float] = {}
        self._set_aside: dict[int, float] = {}
        self._strikes: Counter[int | str] = (
            Counter()
        )  # by row, or by topic for a message without one
        self._outage: str | None = None
        self._refusal: str | None = None
        self._closing, self._closed = threading.Event(), threading.Event()
        self.delivered = 0
        self.thread = threading.Thread(target=self._work, name="publisher", daemon=True)

    @property
    def problem(self) -> str | None:
        return self._outage or (self._refusal if self._denied_topics or self._set_aside else None)

    @property
    def is_stuck(self) -> bool:
        """All that is left in the outbox has been refused."""
        return bool(self._refusal) and not self._outbox.oldest(
            1, list(self._denied_topics), list(self._set_aside)
        )

    def retain(self, topic: str, payload: str) -> None:
        """Only the latest for each topic is sent, and again on each new connection."""
        self._retained[topic] = payload
        self._outbox.has_mail.set()

    def close(self, patience_s: float) -> None:
        """Send what can be sent, for as long as `patience_s`. The rest stays in the outbox."""
        self._closing.set()
        self._outbox.has_mail.set()
        self.thread.join(patience_s)
        self._closed.set()
        self._outbox.has_mail.set()
        self.thread.join(0.5)

    def _work(self) -> None:
        wait_s, is_last = RETRY_S[0], False
        will = (self._status_topic, "offline") if self._status_topic else None
        while not is_last:
            is_last, began_s = self._closing.is_set(), time.monotonic()
            try:
                connection = self._broker.connect(self._client_id, will=will)
                try:
                    self._serve(connection)
                    return
                finally:
                    connection.close()
            except BrokerError as error:
                self._outbox.recall()
                if str(error) != self._outage:
                    log.warning("%s; messages wait in the outbox", error)
                self._outage = str(error)
            wait_s = RETRY_S[0] if time.monotonic() - began_s > RETRY_S[1] else wait_s
            self._closing.wait(wait_s)
            wait_s = min(wait_s * 1.5, RETRY_S[1])

    def _serve(self, connection: Connection) -> None:
        log.info(
            "connected to the broker at %s with MQTT %s",
            self._broker,
            "5" if connection.is_v5 else "3.1.1",
        )
        full_pace_s = time.monotonic() + RAMP_S * bool(self._outage)
        self._outage = None
        for topic in self._denied_topics.keys() - self._strikes.keys():  # its ACL may be new
            del self._denied_topics[topic]
        if self._birth_topic:
            connection.subscribe([self._birth_topic])
        sent: dict[str, str] = {}
        while not self._closed.is_set():
            is_last, began_s = self._closing.is_set(), time.monotonic()
            self._outbox.has_mail.clear()
            if any(message.payload == b"online" for message in connection.inbox):
                sent.clear()
            connection.inbox.clear()
            self._send_retained(connection, sent)
            settled_s = began_s - (0 if is_last else SETTLE_S)
            if letters := self._next(connection.window):
                self._send(connection, letters)
                self._outbox.settle(settled_s)
                rate_hz = self._broker.settings.max_rate_hz * (
                    1 if began_s > full_pace_s else RAMP_SHARE
                )
                self._closed.wait(began_s + len(letters) / rate_hz - time.monotonic())
            elif self._outbox.has_taken(settled_s):
                connection.ping()
                self._outbox.settle(settled_s)
            elif is_last:
                break
            else:
                self._outbox.has_mail.wait(IDLE_S)
                connection.poll(0)
        if self._status_topic:
            connection.publish([(self._status_topic, "offline")], {}, retain=True)
        connection.close(cleanly=True)

    def _next(self, count: int) -> list[Letter]:
        """One that may have ended a connection goes alone, once those before it are settled."""
        letters = self._outbox.oldest(
            count, _unexpired(self._denied_topics), _unexpired(self._set_aside)
        )
        trusted = list(takewhile(lambda letter: letter.seq not in self._strikes, letters))
        return trusted if trusted or self._outbox.has_taken() else letters[:1]

    def _send_retained(self, connection: Connection, sent: dict[str, str]) -> None:
        for topic, payload in list(self._retained.items()):
            if sent.get(topic) != payload and topic not in _unexpired(self._denied_topics):
                answers: dict[int, ReasonCode] = {}
                try:
                    connection.publish([(topic, payload)], answers, retain=True)
                except BrokerHungUp:
                    self._strike(Letter(topic, payload))
                    raise
                self._strikes.pop(topic, None)
                if answers[0].is_failure:
                    self._refuse(Letter(topic, payload), str(answers[0]), whole_topic=True)
                else:
                    sent[topic] = payload

    def _refuse(self, letter: Letter, cause: str, *, whole_topic: bool) -> None:
        refusal = f"the broker refuses a message of {len(letter.payload)} bytes on {letter.topic} ({cause})"
        if not self.problem:
            log.error(
                "%s; check its ACL and size limit. The message is kept, and others go on", refusal
            )
        self._refusal, until_s = refusal, time.monotonic() + SET_ASIDE_S
        if whole_topic or not letter.seq:
            self._denied_topics[letter.topic] = until_s
        else:
            self._set_aside[letter.seq] = until_s

    def _strike(self, letter: Letter) -> None:
        """MQTT 3.1.1 has no way to refuse a message but to hang up."""
        self._strikes[letter.seq or letter.topic] += 1
        if self._strikes[letter.seq or letter.topic] >= STRIKES:
            self._refuse(
                letter,
                "it hangs up each time, as it does on one that is too large",
                whole_topic=False,
            )

    def _send(self, connection: Connection, letters: list[Letter]) -> None:
        answers: dict[int, ReasonCode] = {}
        try:
            connection.publish([(letter.topic, letter.payload) for letter in letters], answers)
        except BrokerHungUp:
            self._strike(
                next((letter for at, letter in enumerate(letters) if at not in answers), letters[0])
            )
            raise
        finally:
            accepted = [letters[at] for at, answer in answers.items() if not answer.is_failure]
            self._outbox.acknowledge(accepted)
            self.delivered += len(accepted)
            for at, answer in answers.items():
                self._strikes.pop(letters[at].seq or letters[at].topic, None)
                if answer.is_failure:
                    self._refuse(
                        letters[at], str(answer), whole_topic=answer.value == NOT_AUTHORISED
                    )
