"""Verdicts, what they count for, and the lists in which they are found."""

from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.messages import Detection
from monitor.models.labels import Label
from monitor.store import clips, counts, ingest, review_lists, species, stations
from monitor.store.database import Db, Store
from monitor.store.query import DetectionQuery, Thresholds
from monitor.store.review_lists import Cursor, ReviewList
from monitor.store.verdicts import ReportUnderReview, reviewed, set_verdict
from tests.toys import LABELS, report

BLACKBIRD, TIT = LABELS
OWL = Label(scientific_name="Strix aluco", common_name="Tawny Owl")
DUET = [Detection(**dict(BLACKBIRD), confidence=0.4), Detection(**dict(TIT), confidence=0.8)]


@pytest.fixture
def db(tmp_path):
    with Store(tmp_path) as store, store.transaction() as own:
        ingest.add_report(own, report(1, detections=DUET), 0)
        yield own


def garden(db):
    return stations.find(db, "garden")


def judge(db, label, verdict, relabel=None, number=1):
    set_verdict(db, garden(db), report(number).id, label.scientific_name, verdict, relabel)


def counted(db, threshold=0):
    """Common names, after a check that the running totals agree with the query."""

    def names(usual):
        query = DetectionQuery([garden(db)], thresholds=Thresholds(usual))
        sql = f"SELECT common_name FROM {query.counted()} JOIN species ON id = counted ORDER BY 1"
        return [name for (name,) in db.execute(sql, query.values)]

    totals = counts.species_ever(db, garden(db))
    assert [row["common_name"] for row in totals for _ in range(row["detections"])] == names(0)
    return names(threshold)


def verdicts(db):
    return [each for (each,) in db.execute("SELECT verdict FROM detections ORDER BY species")]


def test_a_bird_that_the_clip_names_already_counts_once_and_is_vouched_for(db):
    judge(db, BLACKBIRD, "relabelled", TIT)
    assert (counted(db), counted(db, 0.95)) == (["Great Tit"], ["Great Tit"])
    assert verdicts(db) == ["relabelled", "confirmed"]
    judge(db, TIT, None)
    assert counted(db, 0.95) == ["Great Tit"]
    judge(db, BLACKBIRD, None)
    assert counted(db) == ["Eurasian Blackbird", "Great Tit"]


def test_no_bird_speaks_of_the_whole_clip_and_rejected_of_one_name(db):
    judge(db, BLACKBIRD, "rejected")
    assert counted(db) == ["Great Tit"]
    judge(db, BLACKBIRD, "no_bird")
    assert (counted(db), verdicts(db)) == ([], ["no_bird", "no_bird"])
    judge(db, TIT, "confirmed")
    assert verdicts(db) == ["rejected", "confirmed"]


def test_unsure_counts_like_unreviewed_and_says_nothing_of_precision(db):
    judge(db, BLACKBIRD, "unsure")
    assert (counted(db), counted(db, 0.5)) == (["Eurasian Blackbird", "Great Tit"], ["Great Tit"])
    assert reviewed(db, garden(db)) == []


def test_any_verdicts_count_each_species_once_and_can_be_taken_back(db):
    plain = st.tuples(st.sampled_from(["confirmed", "rejected", "no_bird", "unsure", None]))
    relabelled = st.tuples(st.just("relabelled"), st.sampled_from([*LABELS, OWL]))

    @given(st.lists(st.tuples(st.sampled_from(LABELS), plain | relabelled), max_size=6))
    def check(steps):
        with closing(Db(":memory:")) as own:
            own.deserialize(content)
            duet = ReportUnderReview.find(own, [garden(own)], report(1).id)
            earlier = []
            for label, verdict in steps:
                earlier.append((duet.judgements(), counted(own)))
                judge(own, label, *verdict)
                assert len(set(counted(own))) == len(counted(own))
            for judgements, names in reversed(earlier):
                duet.store(judgements)
                assert (duet.judgements(), counted(own)) == (judgements, names)

    content = bytearray(db.serialize())
    content[18:20] = b"\x01\x01"  # a database in memory has no write-ahead log
    check()


def add_clips(db, numbers):
    for number in numbers:
        ingest.add_report(db, report(number, confidence=0.3 + number * 7 % 60 / 100), 0)
        clips.add(db, report(number).id, 1)


def test_batches_reach_every_clip_once_while_verdicts_and_new_clips_come(db):
    add_clips(db, range(2, 32))
    listed = ReviewList(db, [garden(db)])
    batch = listed.batch("unreviewed", 12)
    assert (batch.total, batch.later) == (30, 18)
    confidences = [row["confidence"] for row in batch.detections]
    assert max(confidences) - min(confidences) > 0.4
    seen = []
    while batch.detections:
        seen += [int(row["id"], 16) for row in batch.detections]
        judge(db, BLACKBIRD, "confirmed", number=seen[-1])
        add_clips(db, [100 + len(seen)])
        cursor = Cursor(*map(int, batch.detections[-1]["next"].split("_")))
        batch = listed.batch("unreviewed", 12, cursor)
    assert sorted(seen) == list(range(2, 32))
    assert listed.batch("unreviewed", 1).total == 30  # three have gone, and three have come


def test_the_queue_of_very_many_clips_is_a_sample(db, monkeypatch):
    add_clips(db, range(2, 32))
    monkeypatch.setattr(review_lists, "MOST_QUEUED", 10)
    assert ReviewList(db, [garden(db)]).batch("unreviewed", 12).total == 10


def test_verdicts_are_found_latest_first_under_either_name_and_without_their_clip(db):
    add_clips(db, [2, 3])
    judge(db, BLACKBIRD, "relabelled", OWL, number=3)
    judge(db, TIT, "rejected")
    judge(db, BLACKBIRD, "unsure", number=2)

    def found(shown, label=None):
        named = label and species.find(db, label.scientific_name)
        batch = ReviewList(db, [garden(db)], named).batch(shown, 9)
        return [int(row["id"], 16) for row in batch.detections]

    assert found("reviewed") == [2, 1, 3]
    assert [found("unsure"), found("rejected", TIT), found("reviewed", OWL)] == [[2], [1], [3]]
    assert found("reviewed", BLACKBIRD) == [2, 3]
    listed = ReviewList(db, [garden(db)])
    assert "Great Tit" in [row["common_name"] for row in listed.names()]
    assert listed.reviewed_clips() == {"kept": 2, "gone": 1}
