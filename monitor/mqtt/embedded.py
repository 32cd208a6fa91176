"""The embedded broker: for one machine, on loopback, when no other is there."""

import asyncio
import logging
import socket
import threading
import warnings
from concurrent.futures import Future

from monitor.common.errors import SongpostError
from monitor.mqtt.broker import Broker
from monitor.settings import MqttSettings

log = logging.getLogger(__name__)

HOST = "127.0.0.1"


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(2)
        return probe.connect_ex((HOST, port)) == 0


def _start(port: int) -> None:
    """It serves from a thread until the process ends."""
    from monitor.mqtt.amqtt_server import Server

    for name in ("amqtt", "transitions", "asyncio"):  # they log each client's coming and going
        logging.getLogger(name).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="amqtt")
    config = {
        "listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    started: Future[Exception | None] = Future()

    async def serve() -> None:
        try:
            await Server(config).start()
        except Exception as error:
            started.set_result(error)
        else:
            started.set_result(None)
            await asyncio.Event().wait()

    threading.Thread(target=asyncio.run, args=(serve(),), name="broker", daemon=True).start()
    if error := started.result():
        raise SongpostError(
            f"cannot start a broker on {HOST}:{port} ({error}); name one with --mqtt"
        )


def embedded_broker(settings: MqttSettings) -> Broker:
    """Start one on the port of the settings. It speaks only MQTT 3.1.1."""
    broker = Broker.of(settings.model_copy(update={"protocol": "auto"}))
    _start(broker.port)
    log.info("started the embedded broker at %s", broker)
    return broker


def needs_embedded(broker: Broker) -> bool:
    """Whether the settings name no broker, and none listens at the default address."""
    return not broker.settings.url and not is_listening(broker.port)


def find_or_start_broker(settings: MqttSettings) -> Broker:
    broker = Broker.of(settings)
    if not needs_embedded(broker):
        return broker
    try:
        return embedded_broker(settings)
    except SongpostError:
        if needs_embedded(broker):
            raise
    return broker  # another station has just started its own
