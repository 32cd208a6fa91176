"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Context, Option

from monitor.settings import Settings, load_settings

ConfigOption = Annotated[Path | None, Option("--config", help="A YAML file of settings.")]
ModelOption = Annotated[
    str | None, Option("--model", help="A bundle's folder, or a pulled model's name.")
]
MinConfidence = Annotated[
    float | None, Option(help="Report from this confidence; 0 lists every species scored.")
]
SpeciesList = Annotated[Path | None, Option(help="Report only these species.")]
Thresholds = Annotated[Path | None, Option(help="A file of thresholds by species.")]
Exhaustive = Annotated[
    bool, Option("--exhaustive", help="Send every interval through every member.")
]
DeviceOption = Annotated[
    Literal["auto", "cpu", "cuda"] | None,
    Option("--device", help="By default CUDA where it works."),
]
Latitude = Annotated[float | None, Option(help="Degrees north.")]
Longitude = Annotated[float | None, Option(help="Degrees east.")]
Timezone = Annotated[str | None, Option(help="Such as Europe/Paris; for times that state no zone.")]
Workers = Annotated[int | None, Option(help="Cores to use; by default all.")]
Mqtt = Annotated[str | None, Option(help="The broker, such as mqtt://host:1883.")]
Station = Annotated[str | None, Option(help="This station's name in topics.")]
DataDir = Annotated[Path | None, Option(help="Where the store and the clips are kept.")]
Host = Annotated[
    str | None, Option(help="The dashboard's address; all but loopback need a password.")
]
Port = Annotated[int | None, Option(help="The dashboard's port.")]
Codes = Annotated[Path | None, Option(help="A CSV of code, scientific_name for the annotations.")]


def settings_of(context: Context, **more: Any) -> Settings:
    """The settings file, overridden by each flag that bears the name of a setting."""
    given = context.params
    flags = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in given.items()
        if name in Settings.model_fields
    }
    flags |= {
        "mqtt": {"url": given.get("mqtt")},
        "dashboard": {"port": given.get("port"), "host": given.get("host")},
    }
    return load_settings(Path(given["config"]) if given.get("config") else None, **flags | more)
