"""`songpost doctor`"""

import sys
from functools import partial
from typing import Annotated

from typer import Context, Option

from monitor.cli import options
from monitor.common.errors import SongpostError
from monitor.common.logs import one_line, redacted
from monitor.settings import DashboardSettings


def _dashboard(settings: DashboardSettings) -> str:
    from monitor.dashboard.server import check_access

    check_access(settings)
    return f"{settings.host}:{settings.port}" if settings.enabled else "off"


def doctor(
    context: Context,
    config: options.ConfigOption = None,
    sources: options.Sources = None,
    mqtt: options.Mqtt = None,
    station: options.Station = None,
    data_dir: options.DataDir = None,
    model: options.ModelOption = None,
    device: options.DeviceOption = None,
    test_alert: Annotated[
        bool, Option("--test-alert", help="Send a test to each of `alerts.urls`.")
    ] = False,
) -> None:
    """Check devices, models, GPU, broker, clock, store, disk and alerts."""
    from monitor.station.doctor import checks
    from monitor.station.service_checks import service_checks

    settings = options.settings_of(context)
    by_name = dict(checks(settings))
    by_name["dashboard"] = partial(_dashboard, settings.dashboard)
    by_name.update(service_checks(settings, test_alert=test_alert))
    failed = False
    for name, check in by_name.items():
        try:
            line = f"ok       {name}: {check()}"
        except (SongpostError, OSError) as error:
            line = f"PROBLEM  {name}: {error}"
            failed = True
        print(one_line(redacted(line)), flush=True)
    sys.exit(1 if failed else 0)
