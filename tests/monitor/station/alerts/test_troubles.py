"""A station that is deaf, behind, short of disk or silent, and then well again."""

import time
from types import SimpleNamespace

import numpy as np
import pytest

from monitor.mqtt.subscriber import store_message
from monitor.station.alerts.fleet import Fleet
from monitor.station.alerts.troubles import own_condition, troubles_in
from monitor.store import facts
from monitor.store.database import StoreUnavailable
from tests.monitor.station.bench import Bench, SetClock
from tests.toys import hum, report


@pytest.fixture
def bench(store, toy):
    bench = Bench(store, SetClock(), model=toy, station="garden", timezone="Europe/Paris")
    bench.hear(hum(0.05, 0.05))
    return bench


@pytest.fixture
def well(bench):
    return bench.station.health.message().model_copy(update={"disk_free_mb": 9000})


def deaf(health):
    source = health.sources[0].model_copy(update={"state": "down", "problem": "it is unplugged"})
    return health.model_copy(update={"sources": [source]})


def states(bench):
    health = bench.station.health.message().model_copy(update={"disk_free_mb": 9000})
    return [trouble.state for trouble in troubles_in(health)]


def lasting(post, health, seconds):
    post.conditions = lambda: own_condition(health)
    post.wait(seconds, steps=seconds // 10)


def test_a_real_stations_troubles_are_found_in_its_health(bench, well):
    assert states(bench) == []
    bench.hear(np.zeros(80_000, np.float32))
    assert states(bench) == ["deaf"]
    bench.hear(hum(0.05, 0.05))
    bench.hear(hum(*[0.05] * 20), turning=False)
    assert states(bench) == ["behind"]
    bench.station.outbox.write_error = "no room"
    assert states(bench) == ["behind", "short of disk"]
    (trouble,) = troubles_in(well.model_copy(update={"disk_free_mb": 150}))
    assert trouble[:2] == ("short of disk", "150 MB are free")


def test_ten_minutes_of_trouble_are_told_once_and_so_is_their_end(alerting, phone, well):
    post = alerting()
    lasting(post, deaf(well), 590)
    lasting(post, well, 130)
    assert not phone.asked
    lasting(post, deaf(well), 300)
    lasting(post, well, 20)  # too brief to be an end
    lasting(post, deaf(well), 310)
    assert phone.titles == ["garden (mic) is deaf"]
    post = alerting()
    lasting(post, deaf(well), 900)
    lasting(post, well, 900)
    assert [(message["type"], message["message"]) for message in phone.messages] == [
        ("warning", "garden (mic) has been deaf since 2027-05-01 02:12: it is unplugged"),
        ("success", "garden (mic) is well again; it was deaf until 2027-05-01 02:37"),
    ]


def test_troubles_can_be_turned_off(alerting, phone, well):
    lasting(alerting(troubles=False), deaf(well), 700)
    assert not phone.asked


def test_a_full_disk_is_told_once_though_nothing_can_be_stored(
    alerting, phone, well, store, monkeypatch
):
    def full():
        raise StoreUnavailable("the disk is full")

    post = alerting()
    with monkeypatch.context() as patch:
        patch.setattr(store, "transaction", full)
        lasting(post, well.model_copy(update={"disk_free_mb": 0}), 700)
    lasting(post, well, 100)
    assert phone.titles == ["garden is short of disk", "garden is well again"]


@pytest.fixture
def fleet(alerting, store, well, monkeypatch):
    post = alerting()
    monkeypatch.setattr(time, "time", post.clock.wall_s)
    post.subscriber = SimpleNamespace(problem=None, resumed_s=0)
    post.conditions = Fleet(
        store, post.subscriber, post.settings.station_zone, post.clock
    ).conditions

    def minutes(count, *, heard):
        for _ in range(2 * count):
            for name in heard:
                health = well.model_copy(update={"station": name, "backlog": int(post.clock.now_s)})
                with store.transaction() as db:
                    store_message(db, f"songpost/{name}/health", health.model_dump_json().encode())
            post.wait(30, steps=1)

    post.minutes = minutes
    return post


def test_a_fleet_tells_of_a_silent_station_unless_it_is_retired(fleet, phone, store):
    fleet.minutes(1, heard=["marsh", "wood", "old"])
    with store.transaction() as db:
        facts.set_retired(db, "old", True)
    fleet.minutes(9, heard=["wood"])
    assert not phone.asked
    fleet.minutes(5, heard=["wood"])
    fleet.minutes(3, heard=["marsh", "wood"])
    assert phone.titles == ["marsh is silent", "marsh is well again"]


def test_a_fleet_without_its_broker_blames_no_station(fleet, phone):
    fleet.minutes(1, heard=["marsh", "wood"])
    fleet.subscriber.problem = "the broker is away"
    fleet.minutes(12, heard=[])
    fleet.subscriber.problem = None
    fleet.subscriber.resumed_s = fleet.clock.wall_s()
    fleet.minutes(1, heard=[])
    fleet.minutes(3, heard=["marsh", "wood"])
    assert phone.titles == [
        f"The fleet's dashboard is {news}" for news in ("cut off", "well again")
    ]


def test_a_fleet_tells_of_a_new_bird_once_and_not_of_a_replay(fleet, phone, store):
    for each in (report(1), report(1), report(2, station="wood", replay=True)):
        with store.transaction() as db:
            store_message(db, each.topic, each.model_dump_json().encode(), fleet.outreach.follow_up)
    fleet.wait()
    assert phone.titles == ["New: Eurasian Blackbird at garden"]
