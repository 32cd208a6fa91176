"""Settings: one YAML file in which every key has a default, and flags that override it."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)

from monitor.common.config import Config, read_yaml, suggestion, validated
from monitor.common.errors import UsageError
from monitor.common.place import Place
from monitor.common.text import read_text, tidy

MAX_SOURCES = 256
MQTT_PORTS = {"mqtt": 1883, "tcp": 1883, "mqtts": 8883, "ssl": 8883}
PATH_KEYS = {
    "thresholds",
    "species_list",
    "data_dir",
    "password_file",
    "ca_file",
    "cert_file",
    "key_file",
}


def slug(text: str) -> str:
    """A name that is safe as one level of a topic."""
    name = re.sub(r"[^\w-]+", "-", tidy(text).lower()).strip("-")[:64]
    if not name:
        raise ValueError("needs a letter or a digit")
    return name


def _zone_name(name: str) -> str:
    if re.fullmatch(r"UTC[-+]\d\d?", name, re.IGNORECASE):  # these names count westwards
        name = f"Etc/GMT{-int(name[3:]):+d}"
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError(
            f"unknown zone {name!r}{suggestion(name, available_timezones(), 0.5)}"
        ) from None


def _decimal(value: object) -> object:
    return value.replace(",", ".").replace("\u2212", "-") if isinstance(value, str) else value


Slug = Annotated[str, AfterValidator(slug)]
Number = Annotated[float, BeforeValidator(_decimal)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]


class Secrets(Config):
    password: SecretStr | None = None
    password_file: UserPath | None = None

    def secret(self, variable: str) -> str | None:
        """The password from the file, the key or the environment, in that order."""
        if self.password_file:
            return read_text(self.password_file).strip("\r\n")
        return (
            self.password.get_secret_value() if self.password else os.environ.get(variable) or None
        )


class MqttSettings(Secrets):
    url: SecretStr | None = None
    username: str | None = None
    protocol: Literal["auto", "5", "3.1.1"] = "auto"
    ca_file: UserPath | None = None
    cert_file: UserPath | None = None
    key_file: UserPath | None = None
    keepalive_s: int = Field(default=15, ge=2, le=3600)
    max_rate_hz: Number = Field(default=500, gt=0)  # messages a second, out of a backlog
    home_assistant: bool = False
    birdnet_topic: str | None = Field(default=None, pattern=r"^[^#+\x00]+$")

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        text = url.get_secret_value()
        text = text if "://" in text else f"mqtt://{text}"
        try:
            parts = urlsplit(text)
            usable = (
                parts.scheme in MQTT_PORTS
                and (parts.hostname or "").encode("idna")
                and parts.port != 0
            )
        except ValueError:
            usable = False
        if not usable or "@" in parts.path + parts.query + parts.fragment:
            raise ValueError(
                "write it as mqtt://host:1883 or mqtts://host:8883, with any / ? # in a password escaped"
            )
        return SecretStr(text)


class DashboardSettings(Secrets):
    enabled: bool = True
    host: str = "127.0.0.1"
    port: int = Field(default=8470, ge=0, le=65535)


class ClipSettings(Config):
    enabled: bool = True
    lead_in_s: Number = Field(default=2.0, ge=0, le=10)
    quota_mb: Number = Field(default=2000, gt=0)
    keep_free_mb: Number = Field(default=100, ge=0)  # clips make way before the disk has less
    keep_speech: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_switch(cls, given: Any) -> Any:
        return {"enabled": given} if isinstance(given, str | bool) else given


class SourceSettings(Config):
    name: Slug | None = None
    spec: SecretStr
    channels: tuple[Annotated[int, Field(ge=1, le=64)], ...] = ()  # counted from 1

    @model_validator(mode="before")
    @classmethod
    def _from_spec(cls, given: Any) -> Any:
        return {"spec": given} if isinstance(given, str) else given


class Settings(Config):
    station: Slug = "songpost"
    latitude: Number | None = Field(default=None, ge=-90, le=90)
    longitude: Number | None = Field(default=None, ge=-180, le=180)
    elevation_m: Number | None = Field(default=None, ge=-500, le=9000)
    timezone: Annotated[str, AfterValidator(_zone_name)] | None = None
    sources: tuple[SourceSettings, ...] = Field(default=(), max_length=MAX_SOURCES)
    model: str = "starter"
    interval_s: Number | None = Field(default=None, ge=1, le=60)
    min_confidence: Number | None = Field(default=None, ge=0, le=1)
    thresholds: UserPath | None = None
    species_list: UserPath | None = None
    min_occurrence: Number = Field(default=0.03, ge=0, le=1)
    exhaustive: bool = False
    device: Literal["auto", "cpu", "cuda"] = "auto"
    workers: int | None = Field(default=None, ge=1, le=256)
    audit_share: Number = Field(default=0.02, ge=0, le=1)
    miss_budget: Number = Field(default=0.02, gt=0, le=1)
    mqtt: MqttSettings = Field(default_factory=MqttSettings)
    dashboard: DashboardSettings = Field(default_factory=DashboardSettings)
    clips: ClipSettings = Field(default_factory=ClipSettings)
    data_dir: UserPath | None = None
    log_format: Literal["text", "json"] = "text"

    @field_validator("sources", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return [given] if isinstance(given, str | Mapping) else given

    @model_validator(mode="after")
    def _check_place(self) -> Self:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("give both latitude and longitude, or neither")
        return self

    @property
    def place(self) -> Place | None:
        if self.latitude is None or self.longitude is None:
            return None
        return Place(self.latitude, self.longitude, self.elevation_m)

    @property
    def stated_zone(self) -> ZoneInfo | None:
        return ZoneInfo(self.timezone) if self.timezone else None

    @property
    def station_zone(self) -> ZoneInfo:
        """The zone of the station's days: the stated one, or else the machine's."""
        from tzlocal import get_localzone_name

        return self.stated_zone or ZoneInfo(get_localzone_name() or "UTC")

    def data_folder(self, default_name: str = "station") -> Path:
        from platformdirs import user_data_path

        return self.data_dir or user_data_path("songpost", appauthor=False) / default_name


def _beside(tree: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Paths in a settings file are relative to that file, wherever the command is run."""
    placed = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            value = _beside(value, folder)
        elif isinstance(value, str) and (
            key in PATH_KEYS or (key == "model" and (folder / value).is_dir())
        ):
            value = str(folder / Path(value).expanduser())
        if value is not None:
            placed[key] = value
    return placed


def load_settings(config: Path | None, **flags: Any) -> Settings:
    """A flag that was not given is None, False or empty. A mapping overrides within its section."""
    tree = _beside(read_yaml(config), config.parent) if config else {}
    if isinstance(tree.get("mqtt"), str):
        tree["mqtt"] = {"url": tree["mqtt"]}
    for key, value in flags.items():
        if isinstance(value, dict):
            section = tree.get(key, {})
            if not isinstance(section, dict):
                raise UsageError(f"{config}: {key} must hold indented `key: value` lines")
            tree[key] = section | {
                name: given for name, given in value.items() if given is not None
            }
        elif value is not None and value is not False and value != []:
            tree[key] = value
    return validated(Settings, tree, config or "settings")
