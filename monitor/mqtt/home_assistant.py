"""The discovery message that makes a station a device in Home Assistant."""

import json
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import version

from monitor import topics

Entity = dict[str, object]  # `p` is Home Assistant's abbreviation of `platform`

REMEMBERED_SIGHTINGS = 100
# An event fires for any payload but an empty one. Each carries the latest ids as an attribute, by
# which a sighting that was sent again is known.
SIGHTING_TEMPLATE = (
    "{% set seen = this.attributes.get('recent_ids', []) "
    "if this is defined and this.attributes is defined else [] %}"
    "{% if value_json.id not in seen %}"
    f"{{% set recent = (seen + [value_json.id])[-{REMEMBERED_SIGHTINGS}:] %}}"
    "{{ dict(value_json, recent_ids=recent) | tojson }}"
    "{% endif %}"
)


def _identifier(name: str) -> str:
    """The name in the few characters that an id may have. Two names never give the same one."""
    return re.sub(r"[^A-Za-z0-9-]", lambda match: f"_{ord(match[0]):x}_", name)


def _key(source: str, kind: str) -> str:
    return f"{_identifier(source)}__{kind}"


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


def _state_template(source: str) -> str:
    """It finds the source by name. Home Assistant reads `None` as unknown."""
    name = json.dumps(source, ensure_ascii=False)
    return (
        f"{{{{ value_json.sources | selectattr('name', 'eq', {name}) "
        "| map(attribute='state') | first | default('None') }}"
    )


def _source_entities(station: str, source: str) -> dict[str, Entity]:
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
            "value_template": _state_template(source),
        },
        "sighting": {
            "p": "event",
            "state_topic": topics.of_source(station, source, "sighting"),
            "value_template": SIGHTING_TEMPLATE,
            "event_types": ["first_ever", "first_of_year"],
        },
    }


def discovery(station: str, sources: Sequence[str], earlier: Iterable[str] = ()) -> tuple[str, str]:
    """The topic and payload that make a station one device, with a set of entities a source.

    An entity that is merely left out stays, so those of `earlier` sources that have gone are
    reduced to their platform, which removes them.
    """
    device = f"songpost_{_identifier(station)}"
    entities = {"problem": _problem_entity(station)}
    for source in sources:
        for kind, entity in _source_entities(station, source).items():
            entities[_key(source, kind)] = {**entity, "name": f"{source} {kind}"}
    for key, entity in entities.items():
        entity["unique_id"] = f"{device}__{key}"
    for source in earlier:
        for kind, entity in _source_entities(station, source).items():
            entities.setdefault(_key(source, kind), {"p": entity["p"]})
    config = {
        "dev": {"ids": [device], "name": f"Songpost {station}", "mf": "Songpost"},
        "o": {"name": "Songpost", "sw": version("songpost")},
        "availability_topic": topics.of_station(station, "status"),
        "cmps": entities,
    }
    return topics.home_assistant_config(device), json.dumps(config)
