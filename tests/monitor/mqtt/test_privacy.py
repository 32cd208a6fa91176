"""Coordinates in a file's name."""

import json

import pytest

from monitor.mqtt.broker import Broker
from monitor.mqtt.privacy import without_places
from monitor.mqtt.publisher import Publisher
from monitor.settings import MqttSettings
from tests.support import until
from tests.toys import report


@pytest.mark.parametrize(
    ("name", "masked"),
    [
        (
            "20270501T043000+1000_REC [-27.3866 152.8761].wav",
            "20270501T043000+1000_REC [hidden].wav",
        ),
        ('a"_-27.38660+152.87610/b_+27.38660-052.87610.flac', 'a"_hidden/b_hidden.flac'),
        (
            "20270501T043000.123+1000_10.000_15.000.wav",
            "20270501T043000.123+1000_10.000_15.000.wav",
        ),
    ],
)
def test_only_a_place_in_a_text_is_masked(name, masked):
    numbers = [0.12345, 0.54321]
    assert json.loads(without_places(json.dumps([name, numbers]))) == [masked, numbers]


def test_no_message_has_the_place_and_the_store_keeps_it(outbox, broker, heard):
    name = "REC [-27.3866 152.8761].wav"
    outbox.add_report(report(1, file=name))
    outbox.commit()
    sender = Publisher(outbox, Broker.of(MqttSettings(url=broker.url)), "test")
    sender.retain("songpost/garden/health", json.dumps({"problems": [f"cannot read {name}"]}))
    sender.thread.start()
    until(lambda: heard.on("/detections") and heard.on("/health"))
    sender.close(0)
    assert heard.on("/detections")[0]["file"] == "REC [hidden].wav"
    assert heard.on("/health") == [{"problems": ["cannot read REC [hidden].wav"]}]
    with outbox.store.transaction() as db:
        assert name in db.execute("SELECT body FROM reports").fetchone()[0]
