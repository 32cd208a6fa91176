"""A station's settings: one YAML file in which every key has a default, and flags that override it.

The text under each field is its entry in the manual's reference.
"""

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
    if re.fullmatch(r"UTC[-+]\d\d?", name, re.IGNORECASE):
        hours_east = int(name[3:])
        name = f"Etc/GMT{-hours_east:+d}"  # these names count westwards
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError(
            f"unknown zone {name!r}{suggestion(name, available_timezones(), 0.5)}"
        ) from None


def _decimal(value: object) -> object:
    """Accept a decimal comma, and a typeset minus sign."""
    return value.replace(",", ".").replace("\u2212", "-") if isinstance(value, str) else value


Slug = Annotated[str, AfterValidator(slug)]
Number = Annotated[float, BeforeValidator(_decimal)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]


class Secrets(Config):
    password: SecretStr | None = None
    """The password itself. Prefer `password_file`, so that the settings file can be shared."""

    password_file: UserPath | None = None
    """A file that holds only the password. It wins over `password` and over the environment."""

    def secret(self, variable: str) -> str | None:
        """The password from the file, the key or the environment, in that order."""
        if self.password_file:
            return read_text(self.password_file).strip("\r\n")
        if self.password:
            return self.password.get_secret_value()
        return os.environ.get(variable) or None


def _is_broker_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        host = (parts.hostname or "").encode("idna")
        port = parts.port
    except ValueError:
        return False
    has_split_password = "@" in parts.path + parts.query + parts.fragment
    return parts.scheme in MQTT_PORTS and bool(host) and port != 0 and not has_split_password


class MqttSettings(Secrets):
    url: SecretStr | None = None
    """The broker's address, such as `mqtt://host:1883`, or `mqtts://host:8883` for an encrypted
    link. With none, the broker on this machine is used, and one is started if there is none."""

    username: str | None = None
    """The name under which the station logs in to the broker."""

    protocol: Literal["auto", "5", "3.1.1"] = "auto"
    """The version of MQTT. `auto` uses 5 where the broker has it, since only 5 tells the station
    when a message is refused."""

    ca_file: UserPath | None = None
    """The certificate of the authority that signed the broker's own. By default the system's
    authorities are trusted."""

    cert_file: UserPath | None = None
    """The station's own certificate, for a broker that asks for one."""

    key_file: UserPath | None = None
    """The private key that goes with `cert_file`, without a passphrase."""

    keepalive_s: int = Field(default=15, ge=2, le=3600)
    """Seconds between signs of life on a quiet link. The broker calls the station offline after one
    and a half times this long without one."""

    max_rate_hz: Number = Field(default=500, gt=0)
    """The most messages to send in a second, when catching up after the broker was out of reach."""

    home_assistant: bool = False
    """Make the station appear by itself as a device in Home Assistant."""

    birdnet_topic: str | None = Field(default=None, pattern=r"^[^#+\x00]+$")
    """Also publish each detection on this topic in BirdNET-Go's format, for dashboards built for
    that program."""

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        text = url.get_secret_value()
        if "://" not in text:
            text = f"mqtt://{text}"
        if not _is_broker_url(text):
            raise ValueError(
                "write it as mqtt://host:1883 or mqtts://host:8883, with any / ? # in a password escaped"
            )
        return SecretStr(text)


class DashboardSettings(Secrets):
    enabled: bool = True
    """Whether a running station serves its web pages."""

    host: str = "127.0.0.1"
    """The address to serve on. The default can be opened only on this machine; `0.0.0.0` opens it
    to the network, and needs a password."""

    port: int = Field(default=8470, ge=0, le=65535)
    """The number after the colon in the dashboard's address."""


class ClipSettings(Config):
    enabled: bool = True
    """Save a short recording with each report, so that you can listen to it and review it."""

    lead_in_s: Number = Field(default=2.0, ge=0, le=10)
    """Seconds of audio to keep from before the interval, so that a song's beginning is not cut
    off."""

    quota_mb: Number = Field(default=2000, gt=0)
    """The most megabytes that clips may take. Beyond that the oldest are deleted; reviewed clips
    and each species' best go last."""

    keep_free_mb: Number = Field(default=100, ge=0)
    """Clips are deleted to keep this many megabytes of the disk free, or a tenth of the disk if
    that is less."""

    keep_speech: bool = False
    """Also keep clips in which a human voice is heard. By default the bird is reported but the clip
    is not saved, for privacy."""

    @model_validator(mode="before")
    @classmethod
    def _from_switch(cls, given: Any) -> Any:
        """`clips: false` is short for `enabled: false`."""
        return {"enabled": given} if isinstance(given, str | bool) else given


class SourceSettings(Config):
    name: Slug | None = None
    """What this source is called in records and topics, such as `pond`. By default it is called
    after its kind: `mic`, `stream`, `folder` or `file`."""

    spec: SecretStr
    """What to listen to: `mic`, `mic:NAME`, an `rtsp://` or `http(s)://` address, a folder that a
    recorder fills, or a file."""

    channels: tuple[Annotated[int, Field(ge=1, le=64)], ...] = ()
    """The channels to listen to, counted from 1. By default a microphone gives its first and a
    stream or a file all of them; a folder has no such choice."""

    @model_validator(mode="before")
    @classmethod
    def _from_spec(cls, given: Any) -> Any:
        return {"spec": given} if isinstance(given, str) else given


class Settings(Config):
    station: Slug = "songpost"
    """The station's name, in its records and topics. It is made lower case, with `-` for spaces and
    punctuation."""

    latitude: Number | None = Field(default=None, ge=-90, le=90)
    """Degrees north, or negative for south. The place leaves out unlikely species and gives sunrise
    and sunset; it is never published."""

    longitude: Number | None = Field(default=None, ge=-180, le=180)
    """Degrees east, or negative for west. Give it together with `latitude`."""

    elevation_m: Number | None = Field(default=None, ge=-500, le=9000)
    """Metres above sea level. Only a model that was trained with elevation uses it."""

    timezone: Annotated[str, AfterValidator(_zone_name)] | None = None
    """The zone of the station's days, such as `Europe/Paris` or `UTC+2`; by default the machine's.
    If set, it is also the zone of recordings that state a time but no zone."""

    sources: tuple[SourceSettings, ...] = Field(default=(), max_length=MAX_SOURCES)
    """The microphones, streams, folders or files to listen to, up to 256 at once. By default the
    machine's own microphone."""

    model: str = "starter"
    """The model that names the birds: `starter`, a name from `songpost models list`, or a bundle's
    folder."""

    interval_s: Number | None = Field(default=None, ge=1, le=60)
    """The seconds of audio that each report covers; by default the model's own, usually 5. A
    calibrated model must be fitted again for another length."""

    min_confidence: Number | None = Field(default=None, ge=0, le=1)
    """Report a species from this confidence, between 0 and 1; by default the model's own. A higher
    value gives fewer false detections and misses more birds."""

    thresholds: UserPath | None = None
    """A CSV of `scientific_name,threshold` that overrides `min_confidence` for some species. A
    station reads it again when it changes, and by default uses `thresholds.csv` in its data
    folder."""

    species_list: UserPath | None = None
    """A file of the only species to report, with a scientific or common name on each line.
    BirdNET's species lists work as they are."""

    min_occurrence: Number = Field(default=0.03, ge=0, le=1)
    """Leave out a species that the range model finds less likely than this at the place and week,
    as BirdNET's location filter does. It needs a place, and a model that has a range model."""

    exhaustive: bool = False
    """Analyse every interval with every network, even where there seems to be no bird. It is
    slower, and may find a few more."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    """What runs the model: `cpu`, `cuda` for an NVIDIA graphics card, or `auto` for the card where
    it works."""

    workers: int | None = Field(default=None, ge=1, le=256)
    """How many processor cores to use; by default all."""

    audit_share: Number = Field(default=0.02, ge=0, le=1)
    """The share of the intervals skipped as having no bird that a station analyses anyway, to
    measure how many birds the skipping misses."""

    miss_budget: Number = Field(default=0.02, gt=0, le=1)
    """The share of intervals with birds that may be skipped by mistake. When audits find more, the
    station skips less until its next start."""

    mqtt: MqttSettings = Field(default_factory=MqttSettings)
    """Where and how reports are published."""

    dashboard: DashboardSettings = Field(default_factory=DashboardSettings)
    """The web pages that show what was heard."""

    clips: ClipSettings = Field(default_factory=ClipSettings)
    """The short recordings that are kept with detections."""

    data_dir: UserPath | None = None
    """The folder for the station's database and clips; on Linux, by default
    `~/.local/share/songpost/station`."""

    log_format: Literal["text", "json"] = "text"
    """`text` for people to read, or `json` for a program that collects logs."""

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


def _is_path(key: str, value: str, folder: Path) -> bool:
    """A model may be given by its name instead."""
    return key in PATH_KEYS or (key == "model" and (folder / value).is_dir())


def _relative_to(tree: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Paths in a settings file are relative to that file, wherever the command is run."""
    placed = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            value = _relative_to(value, folder)
        elif isinstance(value, str) and _is_path(key, value, folder):
            value = str(folder / Path(value).expanduser())
        if value is not None:
            placed[key] = value
    return placed


def load_settings(config: Path | None, **flags: Any) -> Settings:
    """A flag that was not given is None, False or empty. A mapping overrides within its section."""
    tree = _relative_to(read_yaml(config), config.parent) if config else {}
    if isinstance(tree.get("mqtt"), str):
        tree["mqtt"] = {"url": tree["mqtt"]}
    for key, value in flags.items():
        if isinstance(value, dict):
            section = tree.get(key, {})
            if not isinstance(section, dict):
                raise UsageError(f"{config}: {key} must hold indented `key: value` lines")
            overrides = {name: given for name, given in value.items() if given is not None}
            tree[key] = section | overrides
        elif value is not None and value is not False and value != []:
            tree[key] = value
    return validated(Settings, tree, config or "settings")
