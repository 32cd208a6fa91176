"""The discovery message that makes a station a device in Home Assistant."""

import json
import re
from collections.abc import Sequence
from importlib.metadata import version

from monitor import topics

Entity = dict[str, object]  # `p` is Home Assistant's abbreviation of `platform`


def _identifier(name: str) -> str:
    """The name in the few characters that an id may have. Two names never give the same one."""
    return re.sub(r"[^A-Za-z0-9-]", lambda match: f"_{ord(match[0]):x}_", name)


def _problem_entity(station: str) -> Entity:
    health = topics.of_station(station, "health")
    return {
        "p": "binary_sensor",
        "name": "Problem",
        "device_class": "problem",
        "state_topic": health,
        "value_template": "{{ 'ON' if value_json.problems else 'OFF' }}",
        "json_attributes_topic": health,
        "json_attributes_template": "{{ {'problems': value_json.problems} | tojson }}",
    }


def _source_entities(station: str, source: str, position: int) -> dict[str, Entity]:
    """Sensors read a retained topic, to survive a restart. Events do not, so none fires twice."""
    last = topics.of_source(station, source, "last")
    sensor = {"p": "sensor", "state_topic": last}
    return {
        "species": {
            **sensor,
            "icon": "mdi:bird",
            "value_template": "{{ value_json.detections[0].common_name }}",
            "json_attributes_topic": last,
        },
        "confidence": {
            **sensor,
            "unit_of_measurement": "%",
            "value_template": "{{ (value_json.detections[0].confidence * 100) | round }}",
        },
        "heard": {
            **sensor,
            "device_class": "timestamp",
            "value_template": "{{ value_json.start }}",
        },
        "state": {
            "p": "sensor",
            "state_topic": topics.of_station(station, "health"),
            "value_template": f"{{{{ value_json.sources[{position}].state }}}}",
        },
        "sighting": {
            "p": "event",
            "state_topic": topics.of_source(station, source, "sighting"),
            "event_types": ["first_ever", "first_of_year"],
        },
    }


def discovery(station: str, sources: Sequence[str]) -> tuple[str, str]:
    """The topic and payload that make a station one device, with a set of entities a source."""
    device = f"songpost_{_identifier(station)}"
    entities = {"problem": _problem_entity(station)}
    for position, source in enumerate(sources):
        for kind, entity in _source_entities(station, source, position).items():
            entities[f"{_identifier(source)}__{kind}"] = {**entity, "name": f"{source} {kind}"}
    for key, entity in entities.items():
        entity["unique_id"] = f"{device}__{key}"
    config = {
        "dev": {"ids": [device], "name": f"Songpost {station}", "mf": "Songpost"},
        "o": {"name": "Songpost", "sw": version("songpost")},
        "availability_topic": topics.of_station(station, "status"),
        "cmps": entities,
    }
    return topics.home_assistant_config(device), json.dumps(config)
