"""When a species is announced as new."""

import json

import pytest

from monitor.store import imported, ingest, stations, verdicts
from tests.toys import LABELS, MAY_DAY_S, report

DAY_S = 86_400


@pytest.fixture
def announced(outbox):
    """Stores a report, and gives the types of its sightings."""

    def store(*arguments, **changes):
        before = outbox.backlog
        outbox.add_report(report(*arguments, **changes))
        outbox.commit()
        added = outbox.oldest(1000)[before:]
        return [
            json.loads(each.payload)["event_type"] for each in added if "sighting" in each.topic
        ]

    return store


def review(store, number, verdict):
    with store.transaction() as db:
        station = stations.find(db, "garden")
        name = LABELS[0].scientific_name
        verdicts.set_verdict(db, station, report(number).id, name, verdict, None)


def test_a_very_high_score_is_first_ever_and_then_first_of_a_year_under_either_name(announced):
    old, new = (
        LABELS[0].model_copy(update={"scientific_name": f"{genus} dubius"})
        for genus in ("Charadrius", "Thinornis")
    )
    assert announced(1, old) == ["first_ever"]
    assert announced(1, old) == []
    assert announced(2, new) == []
    assert announced(3, new, time_s=MAY_DAY_S + 3e7) == ["first_of_year"]
    assert announced(4, new, time_s=MAY_DAY_S + 9e7, time_doubtful=True) == []


def test_lone_doubtful_hits_are_not_announced_and_do_not_use_up_the_first(announced):
    for day in range(3):
        assert announced(day, confidence=0.55, time_s=MAY_DAY_S + day * DAY_S) == []
    assert announced(3, confidence=0.55, time_s=MAY_DAY_S + 2 * DAY_S + 900) == ["first_ever"]
    assert announced(4, confidence=0.99, time_s=MAY_DAY_S + 3 * DAY_S) == []
    assert announced(5, confidence=0.55, time_s=MAY_DAY_S + 300 * DAY_S) == []
    assert announced(6, confidence=0.95, time_s=MAY_DAY_S + 340 * DAY_S) == ["first_of_year"]


def test_one_sound_at_two_microphones_is_not_a_second_interval(announced):
    assert announced(1, confidence=0.6, time_s=MAY_DAY_S) == []
    assert announced(2, confidence=0.6, time_s=MAY_DAY_S + 2, source="pond") == []
    assert announced(3, confidence=0.6, time_s=MAY_DAY_S + 60, source="marsh") == ["first_ever"]


def test_a_rejected_detection_is_neither_the_first_nor_a_second(announced, store):
    assert announced(1, confidence=0.97) == ["first_ever"]
    review(store, 1, "rejected")
    assert announced(2, confidence=0.6) == []
    assert announced(3, confidence=0.6) == ["first_ever"]


def test_a_species_that_a_reviewer_confirmed_is_known(announced, store):
    announced(1, confidence=0.55)
    review(store, 1, "confirmed")
    assert announced(2, confidence=0.99, time_s=MAY_DAY_S + DAY_S) == []


def test_imported_history_is_known_however_thin(announced, store):
    with store.transaction() as db:
        ingest.add_report(db, report(1, confidence=0.7, source="birdnet-pi"), 0)
        imported.save(
            db,
            stations.find(db, "garden"),
            "birdnet-pi",
            imported.ImportedSource(zone="UTC", spans=[]),
        )
    assert announced(2, confidence=0.99, time_s=MAY_DAY_S + DAY_S) == []


def test_a_grown_file_announces_once_and_is_not_its_own_second_interval(announced):
    assert announced(1, confidence=0.55, file="a.wav", duration_s=2) == []
    assert announced(1, confidence=0.6, file="a.wav", duration_s=3) == []
    assert announced(1, confidence=0.95, file="a.wav", duration_s=4) == ["first_ever"]
    assert announced(1, confidence=0.99, file="a.wav", duration_s=5) == []


def test_a_replay_announces_nothing_and_uses_nothing_up(announced):
    assert announced(1, replay=True) == []
    assert announced(2) == ["first_ever"]
