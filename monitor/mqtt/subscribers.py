"""Messages for particular subscribers: Home Assistant, and dashboards built for BirdNET-Go."""

import json
import re
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from importlib.metadata import version

from monitor.messages import BirdNetGo, Report
from monitor.store.outbox import Letter

HOME_ASSISTANT_BIRTH = "homeassistant/status"


def last_topic(station: str, source: str) -> str:
    """Retained, so that sensors survive a restart. Events are not, so that none comes twice."""
    return f"songpost/{station}/{source}/last"


def _identifier(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]", lambda match: f"_{ord(match[0]):x}_", name)


def discovery(station: str, sources: Sequence[str]) -> tuple[str, str]:
    """The topic and payload that make a station one device, with a set of entities a source."""
    device, health = f"songpost_{_identifier(station)}", f"songpost/{station}/health"
    components: dict[str, dict[str, object]] = {
        "problem": {
            "p": "binary_sensor",
            "name": "Problem",
            "device_class": "problem",
            "state_topic": health,
            "value_template": "{{ 'ON' if value_json.problems else 'OFF' }}",
            "json_attributes_topic": health,
            "json_attributes_template": "{{ {'problems': value_json.problems} | tojson }}",
        }
    }
    for number, source in enumerate(sources):
        last = {"p": "sensor", "state_topic": last_topic(station, source)}
        entities: dict[str, dict[str, object]] = {
            "species": {
                **last,
                "icon": "mdi:bird",
                "value_template": "{{ value_json.detections[0].common_name }}",
                "json_attributes_topic": last["state_topic"],
            },
            "confidence": {
                **last,
                "unit_of_measurement": "%",
                "value_template": "{{ (value_json.detections[0].confidence * 100) | round }}",
            },
            "heard": {
                **last,
                "device_class": "timestamp",
                "value_template": "{{ value_json.start }}",
            },
            "state": {
                "p": "sensor",
                "state_topic": health,
                "value_template": f"{{{{ value_json.sources[{number}].state }}}}",
            },
            "sighting": {
                "p": "event",
                "state_topic": f"songpost/{station}/{source}/sighting",
                "event_types": ["first_ever", "first_of_year"],
            },
        }
        components |= {
            f"{_identifier(source)}__{kind}": {**entity, "name": f"{source} {kind}"}
            for kind, entity in entities.items()
        }
    config = {
        "dev": {"ids": [device], "name": f"Songpost {station}", "mf": "Songpost"},
        "o": {"name": "Songpost", "sw": version("songpost")},
        "availability_topic": f"songpost/{station}/status",
        "cmps": {
            key: {**entity, "unique_id": f"{device}__{key}"} for key, entity in components.items()
        },
    }
    return f"homeassistant/device/{device}/config", json.dumps(config)


def birdnet_go_letters(report: Report, topic: str, zone: tzinfo) -> list[Letter]:
    """One message a detection, in local time and without coordinates."""
    begin = datetime.fromisoformat(report.start) if report.start else datetime.now(zone)
    begin, end = (
        begin.astimezone(zone),
        (begin + timedelta(seconds=report.duration_s)).astimezone(zone),
    )
    messages = (
        BirdNetGo(
            CommonName=each.common_name,
            ScientificName=each.scientific_name,
            Confidence=each.confidence,
            Date=f"{begin:%Y-%m-%d}",
            Time=f"{begin:%H:%M:%S}",
            BeginTime=begin.isoformat(),
            EndTime=end.isoformat(),
            SourceNode=report.station,
            sourceId=report.source,
            sourceName=report.source,
        )
        for each in report.detections
    )
    return [Letter(topic, message.model_dump_json()) for message in messages]
