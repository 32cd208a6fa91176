"""A survey's dashboard: its sites side by side, and each by itself."""

import pytest

from monitor.store.database import Store
from tests.monitor.dashboard.filling import csv_rows, fill_survey
from tests.support import SONGPOST, Process, free_port, is_open, request, until


@pytest.fixture
def survey(served):
    with served.store.transaction() as db:
        fill_survey(db)
    return served()


def test_sites_are_side_by_side_and_lead_to_their_detections(survey, page):
    page.open(f"http://127.0.0.1:{survey}/")
    page.find("h1", "3 sites")
    assert page.texts(".matrix thead th") == ["Species", "Far Marsh", "Hill", "Oak Wood"]
    assert page.texts(".matrix td") == ["1", "\N{EN DASH}", "2", "1", "\N{EN DASH}", "0"]
    page.check_accessibility()
    page.click(".matrix a", "2")
    page.find("h2", "2 detections")
    page.choose("#station", "All sites")
    page.find("h2", "3 detections")
    rows = csv_rows(page.download("a", "Download CSV"))
    assert [row["site"] for row in rows] == ["Oak Wood", "Far Marsh", "Oak Wood"]


def test_each_site_has_its_own_days_and_only_what_reaches_the_threshold(survey):
    def ask(path):
        return request(survey, f"/api/{path}")[1]

    assert [row["detections"] for row in ask("sites?since=2025-05-01")["sites"]] == [None, None, 2]
    assert ask("detections?until=2025-04-30&totals=true")["total"] == 2
    assert ask("detections?time_from=21:00&totals=true")["total"] == 2
    for path in ("day", "season", "season?min_confidence=0.1"):
        answer = ask(f"{path}{'&' if '?' in path else '?'}station=oak-wood")
        assert [row["detections"] for row in answer["species"]] == [2]
    second = ask(
        f"detections?limit=2&totals=true&before={ask('detections')['detections'][1]['cursor']}"
    )
    assert [row["time"] for row in second["detections"]] == [
        "2025-04-30T21:00:00-08:00",
        "2025-05-01T06:00:00+02:00",
    ]
    assert (second["newer"], second["total"]) == (2, 4)
    assert request(survey, "/api/sites?model=other")[0] == 404


def test_the_command_opens_a_survey_with_no_broker(tmp_path, running):
    with Store(tmp_path / "survey") as store, store.transaction() as db:
        fill_survey(db)
    port = free_port()
    flags = ["dashboard", "--data-dir", tmp_path / "survey", "--port", port]
    dashboard = running(Process([*SONGPOST, *flags], tmp_path / "log"))
    until(lambda: is_open(port))
    assert request(port, "/api/stations")[1]["broker_problem"] is None
    assert dashboard.stop() == 0
    assert "broker" not in dashboard.output


def test_thresholds_from_review_apply_to_every_page_at_once(served, survey):
    (served.store.folder / "thresholds.csv").write_text(
        "scientific_name,threshold\nParus major,0.15\nTurdus merula,0.95\n"
    )
    for path, name in (
        ("day", "species"),
        ("season", "species"),
        ("species", "known"),
        ("detections", "detections"),
        ("sites", "counts"),
    ):
        rows = request(survey, f"/api/{path}?station=oak-wood")[1][name]
        assert [row["common_name"] for row in rows] == ["Great Tit"]
