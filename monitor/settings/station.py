"""The top level of the settings, and those of clips."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from monitor.common.config import Config
from monitor.common.place import Place, SitePlace
from monitor.common.zones import find_zone
from monitor.settings.network import DashboardSettings, MqttSettings
from monitor.settings.services import AlertSettings, BirdWeatherSettings
from monitor.settings.sources import SourceSettings
from monitor.settings.values import Channels, LanguageCode, Slug, UserPath, ZoneName

MAX_SOURCES = 256


class ClipSettings(Config):
    enabled: bool = True
    """Save a short recording with each report, so that you can listen to it and review it."""

    lead_in_s: float = Field(default=2.0, ge=0, le=10)
    """Seconds of audio to keep from before the interval, so that a song's beginning is not cut
    off."""

    quota_mb: float = Field(default=2000, gt=0)
    """The most megabytes that clips may take. Beyond that the oldest are deleted; reviewed clips
    and each species' best go last."""

    keep_free_mb: float = Field(default=100, ge=0)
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


class Settings(Config):
    station: Slug = "songpost"
    """The station's name, in its records and topics. It is made lower case, with `-` for spaces and
    punctuation. If you give none, a new station adds a few random characters, as in
    `songpost-3fa9c1`, and its data folder keeps that name."""

    latitude: float | None = Field(default=None, ge=-90, le=90)
    """Degrees north, or negative for south. The place leaves out unlikely species and gives sunrise
    and sunset. It is sent nowhere but to BirdWeather, if you turn that on."""

    longitude: float | None = Field(default=None, ge=-180, le=180)
    """Degrees east, or negative for west. Give it together with `latitude`."""

    elevation_m: float | None = Field(default=None, ge=-500, le=9000)
    """Metres above sea level. Only a model that was trained with elevation uses it."""

    prefer_recorded_place: bool = False
    """Use the place that a recording states, where it states one, and the station's only for the
    rest. `songpost setup` turns this on, and `--latitude` turns it off."""

    timezone: ZoneName | None = None
    """The zone of the station's days, such as `Europe/Paris` or `UTC+2`; by default the machine's.
    If set, it is also the zone of recordings that state a time but no zone."""

    sources: tuple[SourceSettings, ...] = Field(default=(), max_length=MAX_SOURCES)
    """The microphones, streams, folders or files to listen to, up to 256 at once. By default the
    machine's own microphone."""

    channels: Channels = ()
    """The channels to listen to, counted from 1, in replayed files and in sources that choose none
    of their own. By default all that work are mixed."""

    model: str = "starter"
    """The model that names the birds: `starter`, a name from `songpost models list`, or a bundle's
    folder."""

    interval_s: float | None = Field(default=None, ge=1, le=60)
    """The seconds of audio that each report covers; by default the model's own, usually 5. A
    calibrated model must be fitted again for another length."""

    overlap_s: float = Field(default=0, ge=0, le=60)
    """The seconds that each window of a published model shares with the next, as BirdNET's
    `--overlap`: up to 2.9 for its windows of 3 s. It finds more songs, and is slower."""

    min_confidence: float | None = Field(default=None, ge=0, le=1)
    """Report a species from this confidence, between 0 and 1; by default the model's own. A higher
    value gives fewer false detections and misses more birds."""

    thresholds: UserPath | None = None
    """A CSV of `scientific_name,threshold` that overrides `min_confidence` for some species. A
    station reads it again when it changes, and by default uses `thresholds.csv` in its data
    folder."""

    species_list: UserPath | None = None
    """A file of the only species to report, with a scientific or common name on each line.
    BirdNET's species lists work as they are."""

    language: LanguageCode | None = None
    """The language of the birds' common names, such as `de`, `fr` or `en_uk`; by default the model's
    own. `songpost setup` installs the names. Changing it changes no counts."""

    species_names: UserPath | None = None
    """A file of your own common names, with lines such as `Turdus merula_Amsel`. They go before
    those of `language`."""

    min_occurrence: float = Field(default=0.03, ge=0, le=1)
    """Leave out a species that the range model finds less likely than this at the place and week,
    as BirdNET's location filter does. It needs a place, and a model that has a range model."""

    exhaustive: bool = False
    """Analyse every interval with every network, even where there seems to be no bird. It is
    slower, and may find a few more."""

    embeddings: bool | None = None
    """Store what `songpost search` and `songpost teach` need of the audio that is analysed, about
    0.8 MB an hour. By default a survey does, and a station does not."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    """What runs the model: `cpu`, `cuda` for an NVIDIA graphics card, or `auto` for the card where
    it works."""

    workers: int | None = Field(default=None, ge=1, le=256)
    """How many processor cores to use; by default all."""

    audit_share: float = Field(default=0.02, ge=0, le=1)
    """The share of the intervals skipped as having no bird that a station analyses anyway, to
    measure how many birds the skipping misses."""

    miss_budget: float = Field(default=0.02, gt=0, le=1)
    """The share of intervals with birds that may be skipped by mistake. When audits find more, the
    station skips less until its next start."""

    mqtt: MqttSettings = Field(default_factory=MqttSettings)
    """Where and how reports are published."""

    dashboard: DashboardSettings = Field(default_factory=DashboardSettings)
    """The web pages that show what was heard."""

    clips: ClipSettings = Field(default_factory=ClipSettings)
    """The short recordings that are kept with detections."""

    alerts: AlertSettings = Field(default_factory=AlertSettings)
    """Messages to your phone or mailbox about birds and troubles."""

    birdweather: BirdWeatherSettings = Field(default_factory=BirdWeatherSettings)
    """Uploads to BirdWeather's public map."""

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
        Place.given(self.latitude, self.longitude)
        return self

    @property
    def place(self) -> Place | None:
        return Place.given(self.latitude, self.longitude, self.elevation_m)

    def place_for(self, recorded: Place | None) -> Place | None:
        """The place that counts for audio whose recorder gave `recorded`."""
        if isinstance(recorded, SitePlace) or (recorded and self.prefer_recorded_place):
            return recorded
        return self.place or recorded

    @property
    def stated_zone(self) -> ZoneInfo | None:
        return find_zone(self.timezone) if self.timezone else None

    @property
    def station_zone(self) -> ZoneInfo:
        """The zone of the station's days: the stated one, or else the machine's."""
        from tzlocal import get_localzone_name

        return self.stated_zone or ZoneInfo(get_localzone_name() or "UTC")

    def data_folder(self, default_name: str = "station") -> Path:
        from platformdirs import user_data_path

        return self.data_dir or user_data_path("songpost", appauthor=False) / default_name
