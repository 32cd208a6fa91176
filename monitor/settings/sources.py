"""The settings of one source of audio."""

from collections.abc import Iterable
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, SecretStr, model_validator

from monitor.common.config import Config
from monitor.common.errors import UsageError
from monitor.common.place import SitePlace
from monitor.common.text import tidy
from monitor.common.zones import find_zone
from monitor.settings.values import Channels, Slug, UserPath, ZoneName


def is_microphone(spec: str) -> bool:
    return spec == "mic" or spec.startswith("mic:")


def is_address(spec: str) -> bool:
    return "://" in spec


class SiteSettings(Config):
    name: Annotated[str, AfterValidator(tidy), Field(min_length=1, max_length=200)]
    """What the site is called in tables. Sources that give the same name share one site."""

    latitude: float | None = Field(default=None, ge=-90, le=90)
    """Degrees north. The site's place leaves out unlikely species, and is never published. By
    default they are left out by the station's place."""

    longitude: float | None = Field(default=None, ge=-180, le=180)
    """Degrees east. Give it together with `latitude`."""

    elevation_m: float | None = Field(default=None, ge=-500, le=9000)
    """Metres above sea level."""

    timezone: ZoneName | None = None
    """The zone of the site's days in tables, and of its recordings that state none; by default the
    station's."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": str(given)} if isinstance(given, str | int) else given

    @model_validator(mode="after")
    def _check_place(self) -> Self:
        SitePlace.given(self.latitude, self.longitude)
        return self

    @property
    def place(self) -> SitePlace | None:
        return SitePlace.given(self.latitude, self.longitude, self.elevation_m)

    @property
    def zone(self) -> ZoneInfo | None:
        return find_zone(self.timezone) if self.timezone else None


class SourceSettings(Config):
    name: Slug | None = None
    """What this source is called in records and topics, such as `pond`. By default it is called
    after its kind: `mic`, `stream`, `folder` or `file`, and keeps that name when the list is
    reordered."""

    spec: SecretStr
    """What to listen to: `mic`, `mic:NAME`, an `rtsp://` or `http(s)://` address, a folder that a
    recorder fills, or a file."""

    channels: Channels = ()
    """The channels to listen to, counted from 1. By default those of the station's `channels`, or
    else a microphone's first, and all of any other source."""

    site: SiteSettings | None = None
    """Where this source listens, if not at the station's own site: a name, or these keys."""

    ca_file: UserPath | None = None
    """For `https://` and `rtsps://`: the certificate of the authority that signed the stream's
    own. By default the system's authorities are trusted."""

    allow_cleartext: bool = False
    """Send the address's password to another machine over `rtsp://` or `http://`, where anyone on
    the network may read it. By default that is refused."""

    @model_validator(mode="before")
    @classmethod
    def _from_spec(cls, given: Any) -> Any:
        return {"spec": given} if isinstance(given, str) else given


def described_sites(sources: Iterable[SourceSettings]) -> dict[str, SiteSettings]:
    """By name. One source may describe a site, and others only name it."""
    sites: dict[str, SiteSettings] = {}
    for site in filter(None, (source.site for source in sources)):
        earlier = sites.get(site.name, site).model_dump(exclude_none=True)
        given = site.model_dump(exclude_none=True)
        if earlier | given != given | earlier:
            raise UsageError(f"two sources describe the site {site.name!r} differently; keep one")
        sites[site.name] = site.model_copy(update=earlier)
    return sites
