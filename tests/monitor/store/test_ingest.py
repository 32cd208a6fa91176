"""Storing reports."""

from monitor.store import ingest
from tests.toys import LABELS, MAY_DAY_S, report


def test_first_ever_and_first_of_year_and_one_history_for_two_names(outbox):
    plovers = [
        LABELS[0].model_copy(update={"scientific_name": f"{genus} dubius"})
        for genus in ("Charadrius", "Thinornis")
    ]
    reports = [
        report(1, plovers[0]),
        report(1, plovers[0]),
        report(2, plovers[1]),
        report(3, plovers[1], time_s=MAY_DAY_S + 3e7),
    ]
    with outbox.store.transaction() as db:
        events = [ingest.add_report(db, each, 0) for each in reports]
        assert [new and [each.event_type for each in new] for new in events] == [
            ["first_ever"],
            None,
            [],
            ["first_of_year"],
        ]
        assert db.execute("SELECT scientific_name FROM species").fetchall() == [
            ("Charadrius dubius",)
        ]
