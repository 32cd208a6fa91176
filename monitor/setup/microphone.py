"""Showing that a microphone hears."""

import logging
from contextlib import suppress

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from monitor.audio.decode import Block
from monitor.audio.feeds import BLOCK_S, list_microphones
from monitor.audio.samples import level_dbfs
from monitor.common.errors import SongpostError
from monitor.settings import SourceSettings
from monitor.station.doctor import check_source

log = logging.getLogger(__name__)

METER_RANGE_DB = 80


def show_microphones() -> None:
    with suppress(SongpostError):  # the level's check says why
        log.info("microphones: %s", "; ".join(list_microphones() or ["none found"]))


def show_level(source: SourceSettings, duration_s: float) -> None:
    """A meter, and then one line. A microphone that fails may yet be plugged in, so it only warns."""
    spec = source.spec.get_secret_value()
    columns = (TextColumn("Make a sound"), BarColumn(), TextColumn("{task.description}"))
    console = Console(stderr=True)
    meter = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    try:
        with meter:
            bar = meter.add_task("", total=METER_RANGE_DB)

            def show(block: Block) -> None:
                level = level_dbfs(block.samples)
                meter.update(bar, completed=METER_RANGE_DB + level, description=f"{level} dBFS")

            heard = check_source(source, round(duration_s / BLOCK_S), show)
    except SongpostError as error:
        log.warning("%s: %s. Only a live station needs it", spec, error)
    else:
        log.info("%s hears: %s", spec, heard)
