"""The automations in the guide to Home Assistant, on the entities and messages of a station."""

import json
import re

import jinja2
import pytest
import yaml
from paho.mqtt.client import topic_matches_sub

from monitor.mqtt.home_assistant import discovery
from tests.support import ROOT
from tests.toys import LABELS, report

GUIDE = (ROOT / "docs/how-to/home-assistant.md").read_text()
NEW_BIRD, ONE_SPECIES, PROBLEM = map(yaml.safe_load, re.findall(r"(?s)```yaml\n(.*?)```", GUIDE))


def rendered(template, **trigger):
    return (
        jinja2.Template(template, undefined=jinja2.StrictUndefined).render(trigger=trigger).strip()
    )


@pytest.fixture
def entities():
    """By the id that Home Assistant makes of a device's name and an entity's."""
    config = json.loads(discovery("garden", ["mic"])[1])
    return {
        f"{entity['p']}.{config['dev']['name']} {entity['name']}".lower().replace(" ", "_"): entity
        for entity in config["cmps"].values()
    }


def test_a_new_bird(outbox, entities):
    outbox.add_report(report(1, confidence=0.97))
    outbox.commit()
    _, sighting = outbox.oldest(2)
    assert entities[NEW_BIRD["triggers"][0]["entity_id"]]["state_topic"] == sighting.topic
    state = {"attributes": json.loads(sighting.payload)}
    message = rendered(NEW_BIRD["actions"][0]["data"]["message"], to_state=state)
    assert message == "First ever: Eurasian Blackbird, 97%"


def test_one_species():
    assert topic_matches_sub(ONE_SPECIES["triggers"][0]["topic"], report(1).topic)
    condition = ONE_SPECIES["conditions"][0]["value_template"]
    reports = [report(1), report(1, LABELS[1]), report(1, confidence=0.6), report(1, replay=True)]
    passed = [rendered(condition, payload_json=each.model_dump()) for each in reports]
    assert passed == ["True", "False", "False", "False"]


def test_a_problem(entities):
    entity = entities[PROBLEM["triggers"][0]["entity_id"]]
    health = {"problems": ["mic is dead", "the disk is full"]}
    attributes = jinja2.Template(entity["json_attributes_template"]).render(value_json=health)
    message = PROBLEM["actions"][0]["data"]["message"]
    state = {"attributes": json.loads(attributes)}
    assert rendered(message, to_state=state) == "Songpost: mic is dead; the disk is full"
    assert rendered(message, to_state={"attributes": {}}) == "Songpost: it is offline"
