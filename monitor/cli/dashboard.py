"""`songpost dashboard`"""

import signal

from typer import Context

from monitor.cli import options
from monitor.common.logs import start_logging


def dashboard(
    context: Context,
    mqtt: options.Mqtt = None,
    data_dir: options.DataDir = None,
    port: options.Port = None,
    host: options.Host = None,
    config: options.ConfigOption = None,
) -> None:
    """Subscribe to a fleet's topics, store them, and serve the dashboard."""
    from monitor.dashboard.fleet import Subscriber
    from monitor.dashboard.server import serve
    from monitor.mqtt.connection import Broker
    from monitor.store.database import Store

    settings = options.settings_of(context)
    start_logging(as_json=settings.log_format == "json")
    with Store(settings.data_folder("fleet")) as store:
        subscriber = Subscriber(store, Broker.of(settings.mqtt))
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(subscriber, "is_stopping", True))
        serve(settings.dashboard.model_copy(update={"enabled": True}), store)
        subscriber.run()
