"""`songpost doctor`"""

import sys

from typer import Context

from monitor.cli import options
from monitor.common.errors import SongpostError
from monitor.common.logs import redacted


def doctor(
    context: Context,
    config: options.ConfigOption = None,
    sources: options.Sources = None,
    mqtt: options.Mqtt = None,
    station: options.Station = None,
    data_dir: options.DataDir = None,
    model: options.ModelOption = None,
    device: options.DeviceOption = None,
) -> None:
    """Check devices, models, GPU, broker, clock and disk."""
    from monitor.station.doctor import checks

    failed = False
    for name, check in checks(options.settings_of(context)):
        try:
            line = f"ok       {name}: {check()}"
        except SongpostError as error:
            line, failed = f"PROBLEM  {name}: {error}", True
        print(redacted(line), flush=True)
    sys.exit(1 if failed else 0)
