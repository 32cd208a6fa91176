"""`songpost dashboard`"""

import queue
from contextlib import closing

from typer import Context

from monitor.cli import options
from monitor.common.errors import UsageError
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
    """Subscribe to a fleet's topics, store them, and serve the dashboard; or open a survey."""
    from monitor.dashboard.cut_clips import cut_clips
    from monitor.dashboard.server import serve
    from monitor.models.translation import translation_of
    from monitor.mqtt.broker import Broker
    from monitor.mqtt.subscriber import Subscriber
    from monitor.station.alerts.fleet import Fleet
    from monitor.station.clock import Clock
    from monitor.station.outreach import Outreach
    from monitor.store import analyses
    from monitor.store.database import Store

    settings = options.settings_of(context)
    start_logging(as_json=settings.log_format == "json", never_wait=True)
    folder = settings.data_folder("fleet")
    is_survey = analyses.holds_survey(folder)
    with Store(folder, "guest" if is_survey else "alone") as store:
        store.translation = translation_of(settings)
        served = settings.dashboard.model_copy(update={"enabled": True})
        if not is_survey:
            clock = Clock()
            outreach = Outreach(settings, store, clock)
            follow_up = outreach.follow_up if outreach.alerter else None
            subscriber = Subscriber(store, Broker.of(settings.mqtt), follow_up)
            on_stop_signal(subscriber.request_stop)
            serve(served, store, subscriber=subscriber)
            outreach.start(Fleet(store, subscriber, settings.station_zone, clock).conditions)
            with closing(outreach):
                subscriber.run()
        elif mqtt:
            raise UsageError(
                f"{store.folder} holds a survey, which needs no broker; leave out --mqtt"
            )
        else:
            stops: queue.SimpleQueue[None] = queue.SimpleQueue()  # is safe in a signal handler
            on_stop_signal(lambda: stops.put(None))
            cut_clips(store.folder).settings = settings.clips
            serve(served, store)
            stops.get()
