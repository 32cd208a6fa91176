"""Flags that several commands share, each declared once."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Context, Option

from monitor.common.errors import UsageError
from monitor.settings import Settings, load_default_settings, load_settings


def _installed_language(context: Context, typed: str | None) -> str | None:
    """Refuses a language that has no names, unless the user brings a file of them."""
    if typed is None or context.params.get("species_names"):
        return typed
    from monitor.models.languages import what_is_missing

    if missing := what_is_missing(typed):
        raise UsageError(missing)
    return typed


ConfigOption = Annotated[
    Path | None,
    Option("--config", help="A YAML file of settings, in place of the one that `setup` wrote."),
]
ModelOption = Annotated[
    str | None, Option("--model", help="An installed model's name, or a bundle's folder.")
]
MinConfidence = Annotated[
    float | None, Option(help="Report from this confidence; 0 lists every species scored.")
]
SpeciesList = Annotated[Path | None, Option(help="Report only these species.")]
Thresholds = Annotated[Path | None, Option(help="A file of thresholds by species.")]
Language = Annotated[
    str | None,
    Option(
        metavar="CODE",
        callback=_installed_language,
        help="Of the birds' common names, such as de or fr.",
    ),
]
SpeciesNames = Annotated[
    Path | None,
    Option(is_eager=True, help="Your own common names, as lines of Turdus merula_Amsel."),
]
Exhaustive = Annotated[
    bool, Option("--exhaustive", help="Send every interval through every member.")
]
Overlap = Annotated[
    float | None,
    Option("--overlap", help="Seconds that a published model's windows share, as in BirdNET."),
]
DeviceOption = Annotated[
    Literal["auto", "cpu", "cuda"] | None,
    Option("--device", help="By default CUDA where it works."),
]
Latitude = Annotated[float | None, Option(help="Degrees north.")]
Longitude = Annotated[float | None, Option(help="Degrees east.")]
Timezone = Annotated[
    str | None, Option(help="Such as Europe/Paris or UTC+5:30; for times that state no zone.")
]
Channels = Annotated[
    str | None,
    Option(help="Listen only to these, such as 2 or 1,3. By default all that work are mixed."),
]
Workers = Annotated[int | None, Option(help="Cores to use; by default all.")]
Ray = Annotated[str | None, Option(help="Spread the files over the Ray cluster at this address.")]
Mqtt = Annotated[str | None, Option(help="The broker, such as mqtt://host:1883.")]
Station = Annotated[str | None, Option(help="This station's name in topics.")]
DataDir = Annotated[Path | None, Option(help="Where the store and the clips are kept.")]
Host = Annotated[
    str | None, Option(help="The dashboard's address; all but loopback need a password.")
]
Port = Annotated[int | None, Option(help="The dashboard's port.")]
Codes = Annotated[Path | None, Option(help="A CSV of code, scientific_name for the annotations.")]
Sources = Annotated[
    list[str] | None,
    Option(
        "--source",
        help="mic, mic:NAME, an rtsp:// or http(s):// URL, a folder or a file. May be repeated.",
    ),
]


def _analysis_flags(
    *,
    config: ConfigOption = None,
    model: ModelOption = None,
    min_confidence: MinConfidence = None,
    species_list: SpeciesList = None,
    thresholds: Thresholds = None,
    language: Language = None,
    species_names: SpeciesNames = None,
    exhaustive: Exhaustive = False,
    overlap_s: Overlap = None,
    device: DeviceOption = None,
    latitude: Latitude = None,
    longitude: Longitude = None,
    timezone: Timezone = None,
    channels: Channels = None,
    workers: Workers = None,
) -> None:
    """Its signature lists the flags of every command that analyses audio."""


def with_analysis_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags of `_analysis_flags`. It reads them with `settings_of`."""
    own = inspect.signature(command).parameters
    shared = inspect.signature(_analysis_flags).parameters

    @functools.wraps(command)
    def with_flags(**given: Any) -> None:
        command(**{name: given[name] for name in own})

    signature = inspect.Signature([*own.values(), *shared.values()])
    with_flags.__signature__ = signature  # type: ignore[attr-defined]
    return with_flags


def settings_of(context: Context, **overrides: Any) -> Settings:
    """The settings file, overridden by each flag that bears the name of a setting.

    A command that has `--config` reads the default file when it is given no other.
    """
    given = context.params
    flags = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in given.items()
        if name in Settings.model_fields
    }
    flags["mqtt"] = {"url": given.get("mqtt")}
    flags["dashboard"] = {"port": given.get("port"), "host": given.get("host")}
    config = Path(given["config"]) if given.get("config") else None
    if "config" in given and not config:
        return load_default_settings(**(flags | overrides))
    return load_settings(config, **(flags | overrides))
