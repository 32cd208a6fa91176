"""`songpost run`"""

import sys
from datetime import tzinfo
from functools import partial

from typer import Context

from monitor.cli import options
from monitor.common.logs import start_logging, warn_of_dropped_lines
from monitor.common.outlet import Outlet
from monitor.formats.tables import readable_lines
from monitor.messages import Report


def _print_report(report: Report, zone: tzinfo, out: Outlet) -> None:
    when = report.start_or_now().astimezone(zone)
    for line in readable_lines(report, f"{when:%Y-%m-%d %H:%M:%S}  {report.source}"):
        out.write(line)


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
    from monitor.cli.assembly import assembled
    from monitor.station.source_specs import build_sources, check_microphones

    settings = options.settings_of(context)
    start_logging(as_json=settings.log_format == "json", never_wait=True)
    check_microphones(settings)
    out = Outlet(sys.stdout, warn_of_dropped_lines)
    on_report = partial(_print_report, zone=settings.station_zone, out=out)
    with assembled(settings, build_sources, on_report) as running:
        running.run()
    has_failed = any(source.state == "finished" and source.problem for source in running.sources)
    sys.exit(1 if has_failed else 0)
