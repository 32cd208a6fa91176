"""`songpost run`"""

import sys
from functools import partial
from typing import Annotated

from typer import Context, Option

from monitor.cli import options
from monitor.common.logs import start_logging

Sources = Annotated[
    list[str] | None,
    Option(
        "--source",
        help="mic, mic:NAME, an rtsp:// or http(s):// URL, a folder or a file. May be repeated.",
    ),
]


def run(
    context: Context,
    config: options.ConfigOption = None,
    sources: Sources = None,
    mqtt: options.Mqtt = None,
    station: options.Station = None,
    data_dir: options.DataDir = None,
    port: options.Port = None,
    host: options.Host = None,
    model: options.ModelOption = None,
    min_confidence: options.MinConfidence = None,
    species_list: options.SpeciesList = None,
    thresholds: options.Thresholds = None,
    exhaustive: options.Exhaustive = False,
    device: options.DeviceOption = None,
    latitude: options.Latitude = None,
    longitude: options.Longitude = None,
    timezone: options.Timezone = None,
    workers: options.Workers = None,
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
