from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from monitor.store import imported, stations
from monitor.store.imported import ImportedSource, UnknownEffort

ZONE = ZoneInfo("Europe/Paris")


def at(day, hour):
    return datetime(2025, 5, day, hour, tzinfo=ZONE).timestamp()


@pytest.fixture
def unknown(store):
    """The other program heard birds from 5 to 9 o'clock on 2 and 5 May."""
    with store.transaction() as db:
        station = stations.with_zone(db, stations.find_or_add(db, "garden"), ZONE)
        spans = [(at(day, 5), at(day, 9)) for day in (2, 5)]
        imported.save(db, station, "birdnet-pi", ImportedSource(zone=ZONE.key, spans=spans))
        yield lambda source=None: UnknownEffort(db, station, source)


def test_imported_days_and_the_gaps_between_them_have_unknown_effort(unknown):
    days = [date(2025, 5, day) for day in range(1, 7)]
    assert [unknown().on(day, 0) for day in days] == [0, None, None, None, None, 0]
    assert [unknown().on(day, 60) for day in days] == [60, None, 60, 60, None, 60]


def test_on_the_day_of_the_move_later_hours_have_their_own_effort(unknown):
    assert unknown().between(at(5, 1), at(5, 2), 0) is None
    assert unknown().between(at(5, 9), at(5, 10), 60) is None
    assert unknown().between(at(5, 10), at(5, 11), 60) == 60


def test_a_source_of_our_own_has_known_effort(unknown):
    assert not unknown("mic")
    assert unknown("mic").on(date(2025, 5, 2), 60) == 60
    assert unknown("birdnet-pi").on(date(2025, 5, 2), 0) is None
