"""`songpost demo`"""

import logging
import socket
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from monitor.cli import options
from monitor.common.errors import SongpostError
from monitor.formats.tables import readable_lines
from monitor.messages import Report

if TYPE_CHECKING:
    from monitor.mqtt.connection import Connection

log = logging.getLogger(__name__)

STATION = "synthetic-demo"


def _subscribe(connection: "Connection", heard: list[Report]) -> None:
    """Print what comes back from the broker, until the station says that it is offline."""
    with suppress(SongpostError):
        while True:
            connection.poll(0.5)
            while connection.inbox:
                message = connection.inbox.pop(0)
                if message.payload == b"offline" and not message.retain:
                    return
                if message.topic.endswith("/detections"):
                    heard.append(Report.model_validate_json(message.payload))
                    print(
                        *readable_lines(heard[-1], f"[synthetic] {message.topic}"),
                        sep="\n",
                        flush=True,
                    )


def demo(
    context: Context,
    seconds: Annotated[float, Option(min=5, help="How long the dawn lasts.")] = 30,
    mqtt: options.Mqtt = None,
    port: options.Port = None,
) -> None:
    """Play a synthetic dawn through the daemon, a broker and a subscriber."""
    from monitor.audio.synthetic import SyntheticDawn
    from monitor.mqtt.connection import Broker
    from monitor.mqtt.embedded import HOST, is_listening
    from monitor.settings import MqttSettings
    from monitor.station.daemon import assembled, embedded_broker
    from monitor.station.live import LiveSource

    log.info(
        "This dawn is synthetic: its songs are drawn with sine waves, and its records are thrown away."
    )
    with tempfile.TemporaryDirectory() as folder:
        settings = options.settings_of(context, station=STATION, data_dir=Path(folder))
        if mqtt:
            broker = Broker.of(settings.mqtt)
        else:  # a broker of its own, so that no real subscriber is told of made-up birds
            with socket.create_server((HOST, 0)) as spare:
                number = spare.getsockname()[1] if is_listening(1883) else 1883
            broker = embedded_broker(MqttSettings.model_validate({"url": f"{HOST}:{number}"}))
        connection = broker.connect("songpost-demo-subscriber")
        connection.subscribe([f"songpost/{STATION}/#"])
        heard: list[Report] = []
        subscriber = threading.Thread(target=_subscribe, args=(connection, heard), daemon=True)
        subscriber.start()
        with assembled(
            settings,
            lambda _, window_plan, clock, __: [
                LiveSource("synthetic", SyntheticDawn(seconds), window_plan, clock)
            ],
            lambda _: None,
            lambda _: broker,
        ) as station:
            station.run()
        subscriber.join(3)
    log.info(
        "The subscriber received %d reports. Next: `songpost replay FILE`, or `songpost run` with a microphone.",
        len(heard),
    )
