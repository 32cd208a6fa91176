"""What a broker cannot do, in the words that health and the doctor use."""

from monitor.messages import BrokerHealth
from monitor.mqtt.connection import Connection

EMBEDDED = (
    "the embedded broker serves only this machine, ends with the station that started it, and "
    "keeps nothing for a subscriber that is away; use Mosquitto if none may miss a message"
)
OLDER_PROTOCOL = (
    "MQTT 3.1.1 does not tell of a denied topic, so such messages are lost unnoticed, and Home "
    "Assistant needs MQTT 5 from its release 2027.1; use a broker that has it, such as Mosquitto"
)


def broker_health(connection: Connection) -> BrokerHealth:
    limits = []
    if connection.is_embedded:
        limits.append(EMBEDDED)
    if not connection.is_v5:
        limits.append(OLDER_PROTOCOL)
    return BrokerHealth(
        embedded=connection.is_embedded,
        protocol="5" if connection.is_v5 else "3.1.1",
        limits=limits,
    )
