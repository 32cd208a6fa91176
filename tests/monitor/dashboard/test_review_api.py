"""Verdicts, thresholds and the training set, through the API."""

import json
from xml.etree import ElementTree

import pytest

from monitor.store import clips, counts, ingest, species, stations
from tests.monitor.dashboard.filling import fill_survey
from tests.monitor.dashboard.reviewing import BLACKBIRD, TIT, ReviewedStation
from tests.support import request, songpost
from tests.toys import LABELS, hum, report
from train.data.dataset import read_recordings


@pytest.fixture
def garden(store, toy):
    return ReviewedStation(store, toy)


def stored_labels(garden):
    with garden.store.transaction() as db:
        return list(species.labels(db).values())


def test_only_the_full_form_of_a_real_name_makes_a_new_label(garden):
    garden.hear(1, (BLACKBIRD, 0.9))
    for name, advice in {
        "Not sure": "both its scientific and its common name",
        "Car noise": "is not known",
        "Tawny owl": "is not known",
        "Strix aluco": "is not known",
        "Graet Tit": "did you mean 'Great Tit'",
        "Parus majr_Coal Tit": "did you mean 'Parus major'",
        "Car noise_Car noise": "not a scientific name",
        "Tawny Owl_Strix aluco": "not a scientific name",
        "Strix aluco_Great Tit": "known already, as Parus major",
    }.items():
        assert advice in garden.judge([1], "relabelled", name, status=400)["error"]
    assert (stored_labels(garden), garden.verdicts()) == ([BLACKBIRD], {})
    for name in ("great tit", "Strix aluco_Tawny Owl", "tawny owl", "Rana temporaria_Common Frog"):
        (row,) = garden.judge([1], "relabelled", name)["detections"]
        assert row["common_name"].casefold() in name.casefold()
    assert len(stored_labels(garden)) == len(garden.ask("labels")["labels"]) == 4


@pytest.mark.usefixtures("languages")
def test_a_review_takes_a_translated_name_and_stores_the_models(store, toy):
    garden = ReviewedStation(store, toy, language="de")
    garden.hear(1, (BLACKBIRD, 0.9))
    assert [row["common_name"] for row in garden.ask("labels")["labels"]] == ["Amsel", "Kohlmeise"]
    (row,) = garden.judge([1], "relabelled", "Kohlmeise")["detections"]
    assert (row["model_common_name"], row["common_name"]) == ("Amsel", "Kohlmeise")
    assert stored_labels(garden) == list(LABELS)


def test_a_review_is_stored_whole_or_not_at_all_and_its_undo_restores_every_name(garden):
    garden.hear(1, (BLACKBIRD, 0.9), (TIT, 0.5))
    garden.hear(2, (BLACKBIRD, 0.8))
    garden.judge([1], "relabelled", "Strix aluco_Tawny Owl", named=TIT)
    before = garden.ask("detections"), garden.ask("species")
    garden.judge([1, 2, 3], "no_bird", status=404)
    assert garden.verdicts() == {1: "relabelled"}
    answer = garden.judge([1, 2], "no_bird")
    assert garden.ask("species")["known"] == []
    assert garden.judge([1, 2], "no_bird")["undo"] == []
    garden.ask("review/undo", {"items": answer["undo"]})
    assert (garden.ask("detections"), garden.ask("species")) == before


def test_a_threshold_needs_enough_reviews_comes_into_force_and_is_taken_back(garden):
    garden.thresholds.write_text("# By the road\nGreat Tit, 0.6  # loud\n")
    for number in range(24):
        garden.hear(number, (BLACKBIRD, 0.4 + number / 50), clip=(hum(0.1, seconds=0.1), 8000))
    garden.judge(range(8), "rejected")
    garden.judge(range(8, 24), "unsure")
    (row,) = garden.ask("precision")["precision"]
    assert (row["reviewed"], row["offered"], row["no_offer"]) == (8, None, "too few reviews")
    garden.judge(range(8, 24), "confirmed")
    (row,) = garden.ask("precision")["precision"]
    assert 0.4 <= row["offered_low"] < row["offered"] < row["offered_high"]

    def change(threshold):
        before = garden.ask("thresholds", {"species": "Turdus merula", "threshold": threshold})
        return before["before"], garden.analyser.species_filter.thresholds[0]

    assert change(row["offered"]) == (None, pytest.approx(row["offered"]))
    garden.judge(range(24), None)
    assert [each["is_own_threshold"] for each in garden.ask("precision")["precision"]] == [True]
    assert change(None) == (row["offered"], pytest.approx(row["threshold"]))
    assert garden.thresholds.read_text() == "# By the road\nGreat Tit, 0.6  # loud\n"


def test_the_training_set_says_no_more_than_the_verdicts_to_train_and_evaluate(
    garden, toy, tmp_path, caplog
):
    for number, named in enumerate([BLACKBIRD, BLACKBIRD, BLACKBIRD, TIT, BLACKBIRD, TIT]):
        garden.hear(number, (named, 0.9))
    garden.hear(6, (TIT, 0.9), (BLACKBIRD, 0.5))
    garden.hear(7, (TIT, 0.9), (BLACKBIRD, 0.5))
    garden.hear(8, (TIT, 0.9))
    garden.judge([0], "confirmed")
    garden.judge([1], "rejected")
    garden.judge([2], "no_bird")
    garden.judge([4], "unsure")
    garden.judge([3, 6], "rejected", named=TIT)
    garden.judge([7, 8], "confirmed", named=TIT)
    clips.clip_path(garden.store.folder, report(8).id).unlink()
    table = garden.unpack_training_set(tmp_path / "set")
    assert len(list(table.parent.glob("clips/*"))) == 7
    assert report(8).id in (table.parent / "left-out.log").read_text()

    learnt = read_recordings(table, birds=True)
    assert [(int(each.path.stem, 16), each.species, each.background) for each in learnt] == [
        (0, "Turdus merula", ()),
        (2, "nocall", ()),
        (7, "Parus major", ("Turdus merula",)),
    ]
    assert "4 of its 7 clips are left out" in caplog.text

    # The model finds a blackbird in every clip: rightly in 0, wrongly in 1 and 2.
    result = json.loads(songpost("evaluate", "--json", table, "--model", toy).stdout)
    assert (result["detections"], result["false_detections"]) == (3, 2)
    blackbird = next(row for row in result["species"] if row["scientific_name"] == "Turdus merula")
    assert blackbird["average_precision"] == pytest.approx(1 / 3, abs=1e-3)
    assert blackbird["auc"] == 0.5

    only_tits = garden.unpack_training_set(tmp_path / "tits", "species=Parus+major")
    assert {int(each.stem, 16) for each in only_tits.parent.glob("clips/*")} == {3, 6, 7}


def test_a_spectrogram_has_axes_and_marks_the_interval_after_the_lead_in(garden):
    garden.hear(1, (BLACKBIRD, 0.9), clip=(hum(0.5, seconds=8), 8000))
    picture = ElementTree.fromstring(garden.ask(f"clips/{report(1).id}.svg"))
    places = {text.text: text.get("x") for text in picture.findall("{*}text")}
    mark = picture.find("{*}line[@class='mark']")
    assert {"kHz", "10", "0 s"} <= set(places)
    assert (mark.get("x1"), mark.get("x2")) == (places["3"], places["8"])


def test_a_surveys_verdicts_and_thresholds_reach_its_pages_and_its_tables(served):
    with served.store.transaction() as db:
        fill_survey(db)
    port = served()

    def ask(path, body=None):
        status, answer = request(port, f"/api/{path}", body)
        assert status == 200, answer
        return answer

    def queued(query=""):
        return {int(row["id"], 16): row["site"] for row in ask(f"review?{query}")["queue"]}

    def judge(number, named, verdict):
        item = {"id": report(number).id, "model_name": named.scientific_name}
        assert ask("review", {"items": [item], "verdict": verdict})["detections"][0]["clip"]

    def at_oak_wood():
        """The Species page's, which must agree with the list and with the export."""
        known = ask("species?station=oak-wood")["known"]
        totals = [row["common_name"] for row in known for _ in range(row["detections"])]
        listed = ask("detections?station=oak-wood")["detections"]
        assert totals == sorted(
            row["common_name"] for row in listed if row["verdict"] != "rejected"
        )
        table = songpost("records", "--data-dir", served.store.folder, "--format", "csv").stdout
        assert table.count("Oak Wood") == len(totals)
        return totals

    assert queued() == {0: "Oak Wood", 1: "Oak Wood", 3: "Far Marsh", 4: "Far Marsh"}
    assert set(queued("station=oak-wood&min_confidence=0")) == {0, 1, 2}
    assert ask("review?station=oak-wood")["named"] == [dict(BLACKBIRD), dict(TIT)]
    judge(2, TIT, "rejected")  # it was below the threshold, and in no total
    judge(4, TIT, "confirmed")
    assert at_oak_wood() == ["Eurasian Blackbird"] * 2
    judge(2, TIT, "confirmed")
    with served.store.transaction() as db:
        totals = db.execute("SELECT * FROM days").fetchall()
        counts.recount(db, stations.find(db, "oak-wood"))
        assert db.execute("SELECT * FROM days").fetchall() == totals
    ask("thresholds", {"species": "Turdus merula", "threshold": 0.8})
    assert at_oak_wood() == ["Eurasian Blackbird", "Great Tit"]
    figures = [(row["reviewed"], row["threshold"]) for row in ask("precision")["precision"]]
    assert figures == [(0, 0.8), (2, 0.5)]

    (served.store.folder / "thresholds.csv").unlink()
    assert at_oak_wood() == ["Eurasian Blackbird", "Eurasian Blackbird", "Great Tit"]


def test_a_fleets_dashboard_takes_no_verdicts(served):
    with served.store.transaction() as db:
        ingest.add_report(db, report(1), 0)
    body = {"items": [{"id": report(1).id, "model_name": "Turdus merula"}], "verdict": "no_bird"}
    assert request(served(), "/api/review", body)[0] == 404
