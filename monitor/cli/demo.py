"""`songpost demo`"""

import logging
import socket
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from monitor import topics
from monitor.cli import options
from monitor.common.errors import SongpostError
from monitor.formats.tables import readable_lines
from monitor.messages import Report
from monitor.settings import MqttSettings

if TYPE_CHECKING:
    from monitor.mqtt.broker import Broker
    from monitor.mqtt.connection import Connection

log = logging.getLogger(__name__)

STATION = "synthetic-demo"
SOURCE = "synthetic"


def _print_reports(connection: "Connection", heard: list[Report]) -> None:
    """Print what comes back from the broker, until the station says that it is offline."""
    with suppress(SongpostError, OSError):  # as when the output is a pipe that has closed
        while True:
            connection.poll(0.5)
            for message in connection.take_inbox():
                if message.payload == b"offline" and not message.retain:
                    return
                if message.topic == topics.of_source(STATION, SOURCE, "detections"):
                    report = Report.model_validate_json(message.payload)
                    heard.append(report)
                    for line in readable_lines(report, f"[synthetic] {message.topic}"):
                        print(line, flush=True)


def _private_broker() -> "Broker":
    """A broker of the demo's own, so that no real subscriber is told of made-up birds.

    Its port is never MQTT's own, where a waiting station would deliver its backlog and delete it.
    """
    from monitor.mqtt.embedded import HOST, embedded_broker

    with socket.create_server((HOST, 0)) as spare:
        port = spare.getsockname()[1]
    return embedded_broker(MqttSettings.model_validate({"url": f"{HOST}:{port}"}))


def demo(
    context: Context,
    seconds: Annotated[float, Option(min=5, max=86_400, help="How long the dawn lasts.")] = 30,
    mqtt: options.Mqtt = None,
    port: options.Port = None,
) -> None:
    """Play a synthetic dawn through the daemon, a broker and a subscriber."""
    from monitor.audio.synthetic import SyntheticDawn
    from monitor.cli.assembly import assembled
    from monitor.mqtt.broker import Broker
    from monitor.mqtt.connection import connect
    from monitor.station.live import LiveSource

    log.info(
        "This dawn is synthetic: its songs are drawn with sine waves, and its records are thrown away."
    )
    with tempfile.TemporaryDirectory() as folder:
        settings = options.settings_of(context, station=STATION, data_dir=Path(folder))
        broker = Broker.of(settings.mqtt) if mqtt else _private_broker()
        connection = connect(broker, "songpost-demo-subscriber")
        connection.subscribe([topics.of_station(STATION, "#")])
        heard: list[Report] = []
        subscriber = threading.Thread(target=_print_reports, args=(connection, heard), daemon=True)
        subscriber.start()
        dawn = SyntheticDawn(seconds)
        with assembled(
            settings,
            make_sources=lambda _, plan, clock, __: [LiveSource(SOURCE, dawn, plan, clock)],
            on_report=lambda _: None,  # they are printed as they come back from the broker
            make_broker=lambda _: broker,
        ) as station:
            station.run()
        subscriber.join(3)
    log.info(
        "The subscriber received %d reports. Next: `songpost replay FILE`, or `songpost run` with a microphone.",
        len(heard),
    )
