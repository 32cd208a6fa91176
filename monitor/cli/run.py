"""`songpost run`"""

import sys
from functools import partial

from typer import Context

from monitor.cli import options
from monitor.common.logs import start_logging


@options.with_analysis_flags
def run(
    context: Context,
    sources: options.Sources = None,
    mqtt: options.Mqtt = None,
    station: options.Station = None,
    data_dir: options.DataDir = None,
    port: options.Port = None,
    host: options.Host = None,
) -> None:
    """Listen, store and publish, until stopped."""
    from monitor.station.daemon import assembled, print_report
    from monitor.station.sources import build_sources, check_microphones

    settings = options.settings_of(context)
    start_logging(as_json=settings.log_format == "json")
    check_microphones(settings)
    with assembled(
        settings, build_sources, partial(print_report, zone=settings.station_zone)
    ) as running:
        running.run()
    sources_run = [each.source for each in running.channels]
    sys.exit(any(each.state == "finished" and each.problem for each in sources_run))
