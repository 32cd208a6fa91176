"""Every MQTT topic that Songpost uses. Give `ANY` for a station or a source to subscribe to all."""

from typing import Literal

ROOT = "songpost"
ANY = "+"
EVERYTHING = f"{ROOT}/#"
PING = f"{ROOT}/ping"  # nothing is published here; see `Connection.ping`
HOME_ASSISTANT_STATUS = "homeassistant/status"


def of_station(station: str, kind: Literal["status", "health", "doctor", "#"]) -> str:
    return f"{ROOT}/{station}/{kind}"


def of_source(
    station: str, source: str, kind: Literal["detections", "summary", "sighting", "last"]
) -> str:
    return f"{ROOT}/{station}/{source}/{kind}"


def home_assistant_config(device: str) -> str:
    return f"homeassistant/device/{device}/config"


def station_and_kind(topic: str) -> tuple[str, str]:
    """The parts of a topic made by `of_station` or `of_source`."""
    _, station, *_, kind = topic.split("/")
    return station, kind
