"""The files that a command reads because of its settings, which no output may replace."""

from collections.abc import Iterator
from pathlib import Path

from typer import Context

from monitor.common.config import Config
from monitor.settings import Settings, default_settings_file


def _paths_in(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, Config | tuple):
        for part in vars(value).values() if isinstance(value, Config) else value:
            yield from _paths_in(part)


def settings_inputs(context: Context, settings: Settings) -> Iterator[Path]:
    """The settings file, each file that a setting names, and the files of the model."""
    from monitor.models.bundle import find_bundle

    if config := context.params.get("config"):
        yield Path(config)
    yield default_settings_file()
    yield from _paths_in(settings)
    yield from find_bundle(settings.model).glob("*")
