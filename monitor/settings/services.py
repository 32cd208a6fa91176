"""The settings of the outside services that a station can tell: alerts, and BirdWeather."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from monitor.common.config import Config
from monitor.common.network import is_loopback
from monitor.common.text import tidy
from monitor.settings.times_of_day import TimeOfDay, TimesOfDay
from monitor.settings.values import UserPath

MOST_URLS = 32


class AlertSettings(Config):
    urls: tuple[SecretStr, ...] = Field(default=(), max_length=MOST_URLS)
    """Where alerts go, as Apprise URLs such as `ntfys://ntfy.sh/my-secret-topic`. With none, there
    are no alerts."""

    new_species: bool = True
    """Tell of a species that is new to the station."""

    back_after_days: float = Field(default=30, ge=0, le=36_500)
    """Tell of a species that is back after this many days. With 0, that is never told."""

    watch_list: tuple[str, ...] = ()
    """Species to tell of once on each day that they are heard, by scientific or common name."""

    troubles: bool = True
    """Tell of a station that is deaf, behind or short of disk, or silent to a fleet's dashboard,
    and then that it is well again."""

    trouble_after_s: float = Field(default=600, ge=1, le=604_800)
    """How long a trouble must last before it is told."""

    quiet_hours: TimesOfDay | None = None
    """Local times between which alerts wait, such as `22:00-07:00`."""

    digest_at: TimeOfDay | None = None
    """The local time, such as `20:00`, at which to send a list of the last day's birds. By default
    there is none."""

    max_per_hour: int = Field(default=3, ge=1, le=3600)
    """The most messages about birds in any hour, and likewise about troubles. The rest wait, and
    are sent together."""

    attach_clips: bool = True
    """Attach a bird's clip, unless it was withheld for speech."""

    allow_cleartext: bool = False
    """Send a URL's password or token to another machine unencrypted, as `ntfy://` and `gotify://`
    do. By default that is refused."""

    @model_validator(mode="before")
    @classmethod
    def _from_urls(cls, given: Any) -> Any:
        """`alerts: URL` is short for `urls: [URL]`."""
        return given if isinstance(given, Mapping | cls) else {"urls": given}

    @field_validator("urls", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        if isinstance(given, str):
            return re.split(r"[,;\s]*\s(?=\w+://)", given) if given.strip() else []
        return given

    @field_validator("urls")
    @classmethod
    def _each_once(cls, urls: tuple[SecretStr, ...]) -> tuple[SecretStr, ...]:
        texts = dict.fromkeys(tidy(url.get_secret_value()) for url in urls)
        return tuple(map(SecretStr, texts))

    @field_validator("watch_list", mode="before")
    @classmethod
    def _one_or_many_names(cls, given: Any) -> Any:
        return given.splitlines() if isinstance(given, str) else given


class BirdWeatherSettings(Config):
    token_file: UserPath | None = None
    """A file that holds only your BirdWeather station's token. It turns uploads on, and they
    include the station's coordinates and clips."""

    url: str = "https://app.birdweather.com/api/v1"
    """The address of BirdWeather's API, up to `/stations`. Change it only for a test."""

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        parts = urlsplit(url)
        is_local = parts.scheme == "http" and is_loopback(parts.hostname or "")
        if not is_local and not (parts.scheme == "https" and parts.hostname):
            raise ValueError("it must begin with https://, so that the token is encrypted")
        return url.rstrip("/")
