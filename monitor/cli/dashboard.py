"""`songpost dashboard`"""

from typer import Context

from monitor.cli import options
from monitor.common.logs import start_logging
from monitor.common.processes import on_stop_signal


def dashboard(
    context: Context,
    mqtt: options.Mqtt = None,
    data_dir: options.DataDir = None,
    port: options.Port = None,
    host: options.Host = None,
    config: options.ConfigOption = None,
    language: options.Language = None,
    species_names: options.SpeciesNames = None,
) -> None:
    """Subscribe to a fleet's topics, store them, and serve the dashboard."""
    from monitor.dashboard.server import serve
    from monitor.models.translation import translation_of
    from monitor.mqtt.broker import Broker
    from monitor.mqtt.subscriber import Subscriber
    from monitor.store.database import Store

    settings = options.settings_of(context)
    start_logging(as_json=settings.log_format == "json", never_wait=True)
    with Store(settings.data_folder("fleet")) as store:
        store.translation = translation_of(settings)
        subscriber = Subscriber(store, Broker.of(settings.mqtt))
        on_stop_signal(subscriber.request_stop)
        serve(settings.dashboard.model_copy(update={"enabled": True}), store)
        subscriber.run()
