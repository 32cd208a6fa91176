"""`songpost dashboard` stores what a fleet publishes."""

import time

from tests.support import (
    SONGPOST,
    Process,
    free_port,
    is_open,
    request,
    until,
)
from tests.toys import report


def test_a_fleet_is_stored_once_across_rubbish_and_restarts(tmp_path, broker, heard, running):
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

    def publish(*messages):
        for message in messages:
            heard.client.publish(message.topic, message.model_dump_json(), 1).wait_for_publish()

    def detections(query=""):
        return (
            request(port, f"/api/detections?{query}")[1].get("detections", [])
            if is_open(port)
            else []
        )

    now_s = time.time()
    good = report(1, time_s=now_s).model_dump_json()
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
        report(1, time_s=now_s),
        report(1, time_s=now_s),
        report(2, replay=True, source="replay", start=None),
    )
    until(lambda: detections("replay=true"))
    dashboard.kill()
    publish(report(3, time_s=now_s), report(1, time_s=now_s), report(4, station="pond"))
    dashboard.start()
    until(lambda: detections("station=pond"))
    assert [int(row["id"], 16) for row in detections("station=garden")] == [3, 1]
    assert dashboard.stop() == 0
