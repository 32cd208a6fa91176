"""The pages in real browsers, over a fleet's store and a station's."""

import time

import numpy as np

from tests.support import (
    SONGPOST,
    Process,
    free_port,
    is_open,
    request,
    song,
    until,
    write,
)
from tests.toys import LABELS, report

MARKUP = '<img src=x onerror="document.title=1"><a href="x">y</a>'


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
    page.open(f"http://127.0.0.1:{port}/")
    page.find(".empty", "No station")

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
        page.open(f"http://127.0.0.1:{port}/#{name}{'&' if '?' in name else '?'}station=garden")
        page.find("nav [aria-current]", name.partition("?")[0].title())
        page.find("main", MARKUP)
        if name == "day":
            page.find(".js-plotly-plot", "onerror=")
        assert not page.all('img[src="x"], a[href="x"]')
    assert dashboard.stop() == 0


def test_a_live_source_has_a_spectrogram_and_a_level(tmp_path, station, page):
    daemon = station("--source", write(tmp_path / "a.wav", np.tile(song(), 40)))
    until(lambda: "file: listening" in daemon.output)
    page.open(f"http://127.0.0.1:{daemon.port}/")
    until(lambda: page.js("return document.querySelector('.live img')?.naturalWidth"))
    page.find("main", "dBFS")
    page.find(".station.ok", "All is well")
