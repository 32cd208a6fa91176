"""The JSON API and its downloads."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from monitor.store import effort, ingest
from tests.support import (
    request,
)
from tests.toys import LABELS, MAY_DAY_S, report, summary


@pytest.mark.parametrize(
    ("day", "hours"), [("2027-03-28", 23), ("2027-10-31", 25), ("2027-05-01", 24)]
)
def test_days_follow_the_stations_zone_even_when_it_is_learnt_late(served, day, hours):
    midnight_s = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo("Europe/Paris")).timestamp()
    with served.store.transaction() as db:
        for number, time_s in enumerate((-1, 0, hours * 3600 - 1, hours * 3600)):
            ingest.add_report(db, report(number, time_s=midnight_s + time_s), 0)
        effort.add_summary(db, summary(midnight_s + 7200, dead_s=10))
        ingest.set_zone(db, "garden", ZoneInfo("Europe/Paris"))
    port = served()
    found = request(port, f"/api/day?day={day}")[1]
    assert found["species"][0]["by_hour"] == [1, *[0] * (hours - 2), 1]
    assert [hour["listened_s"] for hour in found["hours"][:4]] == [0, 0, 50, 0]
    assert {"day": day, "listened_s": 50, "detections": 2, "species": 1} in request(
        port, "/api/season?year=2027"
    )[1]["days"]


def test_lists_filter_page_and_download(served):
    formula = LABELS[1].model_copy(update={"common_name": "@SUM(1)"})
    with served.store.transaction() as db:
        for number in range(9):
            ingest.add_report(
                db,
                report(
                    number,
                    formula if number % 3 else LABELS[0],
                    number / 10,
                    time_s=MAY_DAY_S + 0.123 + number // 2,
                ),
                0,
            )
    port, seen, before = served(), [], ""
    while rows := request(port, f"/api/detections?limit=2&before={before}")[1]["detections"]:
        seen, before = seen + [int(row["id"], 16) for row in rows], rows[-1]["cursor"]
    assert seen == list(range(9))[::-1]
    lines = (
        request(
            port,
            "/api/detections?species=Parus+major&min_confidence=0.45&until=2027-05-01&csv=detections",
        )[1]
        .decode()
        .splitlines()
    )
    assert (len(lines), "'@SUM(1)" in lines[1]) == (4, True)
    assert (
        request(port, "/api/species?species=Parus+major&year=2027&csv=hours")[1]
        .decode()
        .splitlines()[1]
        == "0,6,0"
    )
    assert [
        request(port, path)[0]
        for path in (
            "/api/day?day=soon",
            "/api/day?station=x'--",
            "/api/review?csv=nope",
            "/api/clips/..%2Fsongpost.db",
            "/metrics",
        )
    ] == [400, 404, 400, 404, 404]
