"""Two stations of one name on a broker."""

import pytest

from monitor.mqtt.broker import Broker
from monitor.mqtt.publisher import Publisher
from monitor.settings import MqttSettings
from tests.support import until

TOPIC = "songpost/garden/health"


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_only_anothers_live_health_is_a_problem(outbox, broker, heard, protocol):
    heard.client.publish(TOPIC, "of an earlier run", 1, retain=True).wait_for_publish()
    settings = MqttSettings(url=broker.url, protocol=protocol)
    sender = Publisher(outbox, Broker.of(settings), "test", health_topic=TOPIC)
    sender.thread.start()
    try:
        for payload in ("first", "second", "third"):
            sender.retain(TOPIC, payload)
            until(lambda payload=payload: payload in heard.texts(TOPIC))
        assert not sender.namesake.problem
        heard.client.publish(TOPIC, "another's", 1, retain=True)
        assert "same name" in until(lambda: sender.namesake.problem)
    finally:
        sender.close(0)
