"""The embedded broker: for one machine, on loopback, when no other is there."""

import asyncio
import logging
import socket
import threading
import warnings
from concurrent.futures import Future

from monitor.common.errors import SongpostError

HOST = "127.0.0.1"


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(2)
        return probe.connect_ex((HOST, port)) == 0


def start_broker(port: int) -> None:
    """It serves from a thread until the process ends."""
    from amqtt.broker import Broker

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
            await Broker(config).start()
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
