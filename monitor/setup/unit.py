"""A systemd unit that runs this installation, with its settings, as its user."""

import json
import logging
import sys
from pathlib import Path

from platformdirs import user_config_path, user_data_path

from monitor.setup.own_files import write_unless_edited

log = logging.getLogger(__name__)

UNIT = """\
[Unit]
Description=Songpost bird monitor
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={python} -P -m monitor run --config {config}
# Where the models and the records are.
Environment={data_home}
Restart=always
RestartSec=5
WatchdogSec=90
TimeoutStopSec=20
KillMode=mixed
UMask=0077

[Install]
WantedBy=default.target
"""


def _quoted(word: object) -> str:
    """systemd reads C's escapes between quotes, and `%` begins a specifier."""
    return json.dumps(str(word), ensure_ascii=False).replace("%", "%%")


def write_unit(config: Path) -> None:
    path = user_config_path("systemd") / "user" / "songpost.service"
    text = UNIT.format(
        python=_quoted(sys.executable),
        config=_quoted(config.absolute()).replace("$", "$$"),
        data_home=_quoted(f"XDG_DATA_HOME={user_data_path()}"),
    )
    if not write_unless_edited(path, text):
        log.warning("you have edited %s, so it stays as it is", path)
        return
    log.info("wrote %s. To start the station now and with the machine:", path)
    log.info("  systemctl --user daemon-reload && systemctl --user enable --now songpost")
    log.info("  loginctl enable-linger")
