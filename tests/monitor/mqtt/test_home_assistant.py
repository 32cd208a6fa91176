"""The discovery message, with its templates rendered as Home Assistant renders them."""

import json
from types import SimpleNamespace

from jinja2.sandbox import ImmutableSandboxedEnvironment

from monitor.mqtt.home_assistant import discovery


def entities(sources, earlier=()):
    return json.loads(discovery("garden", sources, earlier)[1])["cmps"]


def rendered(entity, payload, **variables):
    template = ImmutableSandboxedEnvironment().from_string(entity["value_template"])
    return template.render(value_json=payload, **variables)


def test_an_entity_shows_its_own_source_wherever_that_stands():
    state = entities(["pond", "süd"])["pond__state"]
    pond = {"name": "pond", "state": "down"}
    south = {"name": "süd", "state": "listening"}
    assert rendered(state, {"sources": [south, pond]}) == "down"
    assert rendered(state, {"sources": [south]}) == "None"


def test_a_removed_sources_entities_are_removed_and_the_others_stay():
    before = entities(["pond", "hedge"])
    after = entities(["hedge"], earlier=["pond", "hedge"])
    assert after == {
        key: {"p": entity["p"]} if key.startswith("pond") else entity
        for key, entity in before.items()
    }


def test_a_sighting_that_is_sent_again_does_not_fire():
    event = entities(["pond"])["pond__sighting"]
    state = SimpleNamespace(attributes={})
    fired = []
    for sighting_id in "abbac":
        if text := rendered(event, {"id": sighting_id, "event_type": "first_ever"}, this=state):
            state.attributes = json.loads(text)
            fired.append(state.attributes["id"])
    assert fired == ["a", "b", "c"]
