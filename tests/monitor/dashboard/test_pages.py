"""The pages in real Chromium, over a fleet's store and a station's."""

import json
import os
import time
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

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
from tests.toys import LABELS, report
from train.data.dataset import read_recordings

expect.set_options(timeout=90_000)


MARKUP = '<img src=x onerror="document.title=1"><a href="x">y</a>'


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
