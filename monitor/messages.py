"""The messages that Songpost publishes. `docs/schemas/` is generated from these classes."""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from monitor import topics

SLUG = r"^[^/+#\s\x00-\x1f]{1,64}$"


def utc_text(time_s: float) -> str:
    """Such as `2027-05-01T04:32:05.000Z`."""
    moment = datetime.fromtimestamp(round(time_s, 3), UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def unix_time(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def _is_instant(text: str) -> str:
    unix_time(text)
    return text


def _is_unset(value: object) -> bool:
    return not value


State = Literal["analysed", "gated", "dead", "lost"]  # what became of some audio
LISTENED: tuple[State, ...] = ("analysed", "gated")

Slug = Annotated[str, Field(pattern=SLUG)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Share = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(ge=0, le=1e10)]
Instant = Annotated[
    str,
    Field(pattern=r"^(19|2\d)\d\d-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$"),
    AfterValidator(_is_instant),
]


class Part(BaseModel):
    """Unknown fields are passed over, so that a subscriber outlives additions."""

    model_config = ConfigDict(allow_inf_nan=False, defer_build=True, serialize_by_alias=True)


class Versioned(Part):
    version: Literal[1] = Field(default=1, alias="schema")


class Detection(Part):
    scientific_name: Name
    common_name: Name
    confidence: Share


class Report(Versioned):
    """One interval of one source."""

    id: Name
    station: Slug
    source: Slug
    file: str | None
    offset_s: Seconds
    duration_s: Seconds
    start: Instant | None
    assumed_start: Instant | None = Field(
        default=None, exclude_if=_is_unset, description="Where it is filed, if start is null."
    )
    time_doubtful: bool = False
    presence: Share
    gated: bool
    dead: bool = Field(default=False, exclude_if=_is_unset, description="It had no usable signal.")
    model: Name
    members: list[str]
    replay: bool
    detections: list[Detection]

    @property
    def topic(self) -> str:
        return topics.of_source(self.station, self.source, "detections")

    @property
    def state(self) -> State:
        if self.dead:
            return "dead"
        return "gated" if self.gated else "analysed"

    @property
    def listened_s(self) -> float:
        return self.duration_s if self.state in LISTENED else 0.0

    def start_or_now(self) -> datetime:
        """For showing a report of a file whose time is unknown."""
        start = self.start or self.assumed_start
        return datetime.fromisoformat(start) if start else datetime.now(UTC)


class Summary(Versioned):
    """A minute of one source. Analysed, gated and lost add up to the duration."""

    id: Name
    station: Slug
    source: Slug
    start: Instant
    duration_s: Seconds
    time_doubtful: bool = False
    analysed_s: Seconds
    gated_s: Seconds
    lost_s: Seconds
    dead_s: Seconds = Field(default=0, description="The part of gated_s with no usable signal.")
    counts: dict[str, int] = Field(description="Detections by scientific name.")
    replay: bool = False

    @property
    def topic(self) -> str:
        return topics.of_source(self.station, self.source, "summary")


class Sighting(Versioned):
    """A species that is new to a station, or new this year."""

    id: Name
    station: Slug
    source: Slug
    event_type: Literal["first_ever", "first_of_year"]
    start: Instant
    scientific_name: Name
    common_name: Name
    confidence: Share

    @property
    def topic(self) -> str:
        return topics.of_source(self.station, self.source, "sighting")


class SourceHealth(Part):
    name: Slug
    state: Literal["starting", "listening", "down", "finished"]
    problem: str | None = None
    signal: Literal["ok", "silent", "clipping", "invalid"] | None = None
    level_dbfs: float | None = None
    lag_s: Seconds = 0
    lost_s: Seconds = 0
    restarts: int = 0


class GateHealth(Part):
    threshold: Share
    audited: int
    miss_rate: Share | None
    widened: bool


class BrokerHealth(Part):
    embedded: bool
    protocol: Literal["5", "3.1.1"]
    limits: list[str] = Field(description="What this broker cannot do, in plain words.")


class Health(Versioned):
    """The state of a station. `problems` is empty when all is well."""

    station: Slug
    time: Instant
    time_doubtful: bool = False
    status: Literal["ok", "degraded"]
    problems: list[str]
    notes: list[str] = Field(default_factory=list)
    sources: list[SourceHealth]
    backlog: int
    disk_free_mb: int
    model: Name
    provider: str
    gate: GateHealth
    broker: BrokerHealth | None = None
    clips_withheld: int = 0
    clips_dropped: int = 0
    timezone: str
    sunrise: Instant | None = None
    sunset: Instant | None = None


class BirdNetGo(Part):
    """One detection, as dashboards built for BirdNET-Go read it. Times are local."""

    CommonName: Name
    ScientificName: Name
    Confidence: Share
    Date: str
    Time: str
    BeginTime: str
    EndTime: str
    SourceNode: Slug
    sourceId: Slug
    sourceName: Slug
    ClipName: str = ""


def json_schemas() -> dict[str, dict[str, Any]]:
    """By the last level of each topic."""
    kinds: dict[str, type[Part]] = {
        "detections": Report,
        "summary": Summary,
        "sighting": Sighting,
        "health": Health,
        "birdnet": BirdNetGo,
    }
    return {
        name: {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            **kind.model_json_schema(mode="serialization"),
        }
        for name, kind in kinds.items()
    }


if __name__ == "__main__":
    for name, schema in json_schemas().items():
        Path(sys.argv[1], f"{name}.json").write_text(json.dumps(schema, indent=1) + "\n")
