"""The dashboard: its API, its guard, the fleet's subscriber, and real Chromium."""

import base64
import json
import os
import time
import zipfile
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from monitor.dashboard.server import serve
from monitor.settings import DashboardSettings
from monitor.store import effort, ingest
from monitor.store.database import Store
from tests.support import (
    SONGPOST,
    Process,
    free_port,
    is_open,
    program,
    request,
    song,
    songpost,
    until,
    write,
)
from tests.toys import LABELS, MAY_DAY_S, report, summary
from train.data.dataset import read_recordings

expect.set_options(timeout=90_000)
MARKUP = '<img src=x onerror="document.title=1"><a href="x">y</a>'


@pytest.fixture
def served(tmp_path):
    with Store(tmp_path / "data") as store:

        def start(**settings):
            port = free_port()
            serve(DashboardSettings(port=port, **settings), store)
            return port

        start.store = store
        yield start


@pytest.fixture
def page():
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program("chromium"))
        own, troubles = browser.new_page(timezone_id="Pacific/Auckland"), []
        own.on("pageerror", lambda error: troubles.append(error))
        own.on(
            "request",
            lambda asked: (
                asked.url.removeprefix("blob:").startswith("http://127.0.0.1")
                or troubles.append(asked.url)
            ),
        )
        own.set_default_timeout(90_000)
        yield own
        assert troubles == []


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


def test_other_sites_can_neither_read_nor_post(served):
    port = served()
    assert request(port, "/api/stations", Origin=f"http://127.0.0.1:{port}")[0] == 200
    for headers in (
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Host": "rebound.example"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Origin": "http://127.0.0.1:1"},
    ):
        assert (
            request(port, "/api/stations", **headers)[0]
            == request(port, "/api/review", {"a": 1}, **headers)[0]
            == 403
        )
    assert request(port, "/api/review", {"a": 1}, **{"Content-Type": "text/plain"})[0] == 415


def test_any_address_but_loopback_needs_a_password(served, tmp_path):
    assert (
        "needs a password"
        in songpost(
            "dashboard", "--host", "0.0.0.0", "--data-dir", tmp_path / "other", status=2
        ).stderr
    )
    port = served(password="sésame")
    logins = (
        {},
        *(
            {
                "Authorization": f"Basic {base64.b64encode(f'any:{word}'.encode()).decode()}",
                "Host": "station.lan",
            }
            for word in ("sesame", "sésame")
        ),
    )
    assert [request(port, "/", **headers)[0] for headers in logins] == [401, 401, 200]


def test_a_fleet_is_stored_once_across_rubbish_and_restarts_and_names_stay_text(
    tmp_path, broker, heard, running, page
):
    port = free_port()
    dashboard = running(
        Process(
            [
                *SONGPOST,
                "dashboard",
                "--mqtt",
                broker.url,
                "--data-dir",
                tmp_path / "fleet",
                "--port",
                port,
            ],
            tmp_path / "log",
        )
    )
    until(lambda: "subscribed" in dashboard.output)
    page.goto(f"http://127.0.0.1:{port}/")
    expect(page.locator(".empty")).to_contain_text("No station")

    def publish(*messages):
        for message in messages:
            heard.client.publish(message.topic, message.model_dump_json(), 1).wait_for_publish()

    def detections(query=""):
        return (
            request(port, f"/api/detections?{query}")[1].get("detections", [])
            if is_open(port)
            else []
        )

    now_s, marked = time.time(), LABELS[0].model_copy(update={"common_name": MARKUP})
    good = report(1, marked, time_s=now_s).model_dump_json()
    for rubbish in (
        b"\xff",
        "[]",
        "{" * 9999,
        good.replace("0.9", "NaN"),
        good.replace("garden", "other"),
        good.replace('"start":"2', '"start":"9'),
    ):
        for topic in (
            "songpost/garden/mic/detections",
            "songpost/garden/health",
            "songpost/garden/mic/summary",
            "songpost/garden/status",
        ):
            heard.client.publish(topic, rubbish, 1)
    publish(
        report(1, marked, time_s=now_s),
        report(1, marked, time_s=now_s),
        report(2, replay=True, source="replay", start=None),
    )
    until(lambda: detections("replay=true"))
    dashboard.kill()
    publish(
        report(3, marked, time_s=now_s), report(1, marked, time_s=now_s), report(4, station="pond")
    )
    dashboard.start()
    until(lambda: detections("station=pond"))
    assert [int(row["id"], 16) for row in detections("station=garden")] == [3, 1]

    for name in ("now", "day", "season", "species", "species?species=Turdus+merula", "detections"):
        page.goto(f"http://127.0.0.1:{port}/#{name}{'&' if '?' in name else '?'}station=garden")
        expect(page).to_have_title(f"{name.partition('?')[0].title()} · Songpost")
        expect(page.locator("main")).to_contain_text(MARKUP)
        if name == "day":
            expect(page.locator(".js-plotly-plot")).to_contain_text(MARKUP[:20])
        assert page.locator('img[src="x"], a[href="x"]').count() == 0
    assert dashboard.stop() == 0


def test_a_bird_appears_plays_is_reviewed_and_the_next_report_obeys(tmp_path, station, page):
    (tmp_path / "card").mkdir()
    daemon = station("--source", tmp_path / "card", "--exhaustive")
    until(lambda: "folder: listening" in daemon.output)
    page.goto(f"http://127.0.0.1:{daemon.port}/")
    expect(page.locator(".empty")).to_contain_text("Nothing yet")

    def arrives(name, *waves):
        os.utime(write(tmp_path / "next.wav", np.concatenate(waves)), (time.time() - 60,) * 2)
        (tmp_path / "next.wav").rename(tmp_path / f"card/{name}.wav")

    arrives("first", song(), song("Tringa nebularia"))
    expect(page.locator("tbody")).to_contain_text("Zitting Cisticola")
    until(lambda: len(list((tmp_path / "data").rglob("*.flac"))) == 2)
    page.locator("button.play").first.click()
    until(lambda: page.evaluate("document.querySelector('audio').currentTime") > 0.1)

    for name, keys in (
        ("Cisticola juncidis", ["x"]),
        ("Tringa nebularia", ["a", "r", *"Strix aluco", "Enter"]),
    ):
        page.goto(f"http://127.0.0.1:{daemon.port}/#review?species={name}")
        expect(page.locator(".clip")).to_contain_text(name)
        page.locator(".clip").focus()
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator(".clip[data-verdict]")).to_be_visible()
    page.locator("tr", has_text="Zitting Cisticola").locator("button.apply").click()
    expect(page.locator("tr", has_text="Zitting Cisticola")).to_contain_text("in force")
    assert "Cisticola juncidis," in (tmp_path / "data/thresholds.csv").read_text()
    assert [row["scientific_name"] for row in request(daemon.port, "/api/species")[1]["known"]] == [
        "Strix aluco"
    ]

    arrives("second", song(), song("Streptopelia decaocto"))
    until(lambda: "Collared-Dove" in daemon.output)
    later = [
        json.loads(line)
        for line in songpost("records", "--data-dir", tmp_path / "data").stdout.splitlines()
        if "second" in line
    ]
    named = {each["scientific_name"] for own in later for each in own["detections"]}
    assert "Streptopelia decaocto" in named
    assert "Cisticola juncidis" not in named

    with page.expect_download() as download:
        page.get_by_text("Download as a training set").click()
    zipfile.ZipFile(download.value.path()).extractall(tmp_path / "set")
    assert {
        (row.kind, row.species)
        for row in read_recordings(tmp_path / "set/reviewed.csv", birds=True)
    } == {("noise", "nocall"), ("bird", "Strix aluco")}


def test_a_live_source_has_a_spectrogram_and_a_level(tmp_path, station, page):
    daemon = station("--source", write(tmp_path / "a.wav", np.tile(song(), 40)))
    until(lambda: "file: listening" in daemon.output)
    page.goto(f"http://127.0.0.1:{daemon.port}/")
    until(lambda: page.evaluate("document.querySelector('.live img')?.naturalWidth"))
    expect(page.locator("main")).to_contain_text("dBFS")
    expect(page.locator(".station.ok")).to_contain_text("All is well")
