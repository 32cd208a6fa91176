"""Storing reports."""

from monitor.store import ingest
from tests.toys import LABELS, report


def test_a_report_is_stored_once_and_two_names_have_one_history(store):
    plovers = [
        LABELS[0].model_copy(update={"scientific_name": f"{genus} dubius"})
        for genus in ("Charadrius", "Thinornis")
    ]
    reports = [report(1, plovers[0]), report(1, plovers[0]), report(2, plovers[1])]
    with store.transaction() as db:
        assert [ingest.add_report(db, each, 0) for each in reports] == [True, False, True]
        assert db.execute("SELECT scientific_name FROM species").fetchall() == [
            ("Charadrius dubius",)
        ]
