"""A subscriber and an HTTP client."""

import json
import time
import urllib.request
from typing import NamedTuple

from paho.mqtt import client as paho

from tests.support.servers import until


class Heard(NamedTuple):
    topic: str
    payload: bytes
    arrived_s: float


class Listener:
    """A durable subscriber that keeps all it hears."""

    def __init__(self, port, user=None, topic="#"):
        self.messages, subscribed = [], []
        self.client = paho.Client(
            paho.CallbackAPIVersion.VERSION2, f"listener-{id(self)}", clean_session=False
        )
        if user:
            self.client.username_pw_set(user, "secret")
        self.client.on_connect = lambda client, *_: client.subscribe(topic, 1)
        self.client.on_subscribe = lambda *_: subscribed.append(True)
        self.client.on_message = lambda _, __, message: self.messages.append(
            Heard(message.topic, message.payload, time.time())
        )
        self.client.reconnect_delay_set(0.1, 0.2)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        until(lambda: subscribed)

    def texts(self, ending):
        return [
            message.payload.decode()
            for message in list(self.messages)
            if message.topic.endswith(ending)
        ]

    def on(self, ending):
        return list(map(json.loads, self.texts(ending)))

    def state(self, source=0):
        return next((health["sources"][source] for health in self.on("/health")[::-1]), {})

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()


def request(port, path, body=None, **headers):
    """(status, content)"""
    if body is not None:
        headers.setdefault("Content-Type", "application/json")
    own = urllib.request.Request(
        f"http://127.0.0.1:{port}{path}", body and json.dumps(body).encode(), headers
    )
    try:
        response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            own, timeout=60
        )
    except urllib.error.HTTPError as error:
        response = error
    with response:
        content = response.read()
        return response.status, json.loads(content) if "json" in response.headers.get(
            "content-type", ""
        ) else content
