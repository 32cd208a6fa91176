"""Others joining a station's embedded broker, and what health says of a broker."""

from contextlib import closing

import pytest

from monitor.mqtt import limits
from monitor.mqtt.broker import Broker
from monitor.mqtt.connection import BrokerError, connect
from monitor.mqtt.embedded import embedded_broker
from monitor.settings import MqttSettings
from tests.support import free_port, until


@pytest.fixture(scope="module")
def embedded():
    return embedded_broker(MqttSettings(url=f"127.0.0.1:{free_port()}"))


def test_a_second_station_reaches_a_fleets_dashboard(embedded):
    with (
        closing(connect(embedded, "fleet", durable=True)) as fleet,
        closing(connect(embedded, "second", will=("songpost/b/status", "offline"))) as second,
    ):
        assert fleet.subscribe(["songpost/#"])
        second.publish([("songpost/b/health", "{}")], {})
        (message,) = until(lambda: fleet.poll(0.1) or fleet.inbox)
        assert message.topic == "songpost/b/health"
        health = limits.broker_health(second)
    assert (health.embedded, health.protocol) == (True, "3.1.1")
    assert health.limits == [limits.EMBEDDED, limits.OLDER_PROTOCOL]


def test_a_client_that_insists_on_mqtt_5_is_told_why_it_cannot_join(embedded):
    with pytest.raises(BrokerError, match="embedded broker speaks only"):
        connect(Broker.of(MqttSettings(url=str(embedded), protocol="5")), "test")


@pytest.mark.parametrize(("protocol", "costs"), [("auto", []), ("3.1.1", [limits.OLDER_PROTOCOL])])
def test_another_broker_is_limited_only_by_its_protocol(broker, protocol, costs):
    settings = MqttSettings(url=broker.url, protocol=protocol)
    with closing(connect(Broker.of(settings), "test")) as connection:
        health = limits.broker_health(connection)
    assert (health.embedded, health.limits) == (False, costs)
