"""The publisher, against a real Mosquitto that fails in each way that one can."""

import signal
import time

import pytest

from monitor.common.backoff import Backoff
from monitor.mqtt import connection, publisher
from monitor.mqtt.broker import Broker
from monitor.mqtt.publisher import Publisher
from monitor.settings import MqttSettings
from monitor.store.outbox import Outbox
from tests.support import Listener, Mosquitto, until
from tests.toys import report


@pytest.fixture
def publish(outbox, monkeypatch):
    monkeypatch.setattr(publisher, "RECONNECT", Backoff(0.05, 0.2, 1.5))
    monkeypatch.setattr(publisher, "RAMP_S", 0.2)
    monkeypatch.setattr(publisher, "IDLE_S", 0.05)
    started = []

    def start(url, outbox=outbox, **settings):
        started.append(Publisher(outbox, Broker.of(MqttSettings(url=url, **settings)), "test"))
        started[-1].thread.start()
        return started[-1]

    yield start
    for each in started:
        each.close(0)


def fill(outbox, reports):
    for each in reports:
        outbox.add_report(each)
    outbox.commit()


def numbers(listener):
    return list(dict.fromkeys(int(each["id"], 16) for each in listener.on("/detections")))


def test_every_id_arrives_in_order_through_a_broker_that_is_late_killed_and_frozen(
    tmp_path, outbox, publish, running, monkeypatch
):
    monkeypatch.setattr(connection, "ANSWER_S", 1.5)
    broker = running(Mosquitto.deployed(tmp_path))
    listener = running(Listener(broker.port, "dashboard"))
    broker.stop()
    fill(outbox, map(report, range(1500)))
    sender = publish(broker.login("garden"))
    until(lambda: "cannot reach" in (sender.problem or ""))
    for _ in range(6):
        broker.start()
        time.sleep(0.5)
        broker.stop()
    broker.start()
    until(lambda: not outbox.backlog and not outbox.has_acked())
    broker.send(signal.SIGSTOP)
    fill(outbox, map(report, range(1500, 1600)))
    until(lambda: "does not answer" in (sender.problem or ""))
    assert outbox.backlog == 100
    broker.kill()
    broker.start()
    until(lambda: len(numbers(listener)) == 1600)
    assert numbers(listener) == list(range(1600))


@pytest.mark.parametrize("station_dies_too", [False, True])
def test_what_a_killed_broker_had_acknowledged_but_not_saved_is_sent_again(
    tmp_path, outbox, publish, running, monkeypatch, station_dies_too
):
    monkeypatch.setattr(publisher, "CONFIRM_AFTER_S", 1000)
    saving_at_exit = f"allow_anonymous true\npersistence true\npersistence_location {tmp_path}/"
    broker = running(Mosquitto(tmp_path, saving_at_exit))
    listener = running(Listener(broker.port))
    listener.close()
    broker.stop()
    broker.start()
    fill(outbox, map(report, range(30)))
    sender = publish(broker.url)
    until(lambda: not outbox.backlog)
    broker.kill()
    until(lambda: sender.problem)
    if station_dies_too:
        sender.close(0)
        publish(broker.url, Outbox(outbox.store))
    monkeypatch.setattr(publisher, "CONFIRM_AFTER_S", 0.1)
    broker.start()
    until(lambda: not Outbox(outbox.store).backlog)
    listener.client.reconnect()
    listener.client.loop_start()
    assert until(lambda: numbers(listener)[29:] and numbers(listener)) == list(range(30))


def test_what_two_dying_brokers_acknowledged_is_counted_and_reaches_a_third(
    outbox, publish, broker, running, monkeypatch
):
    monkeypatch.setattr(publisher, "CONFIRM_AFTER_S", 1000)
    fill(outbox, map(report, range(30)))
    sender = publish(broker.url)
    until(lambda: sender.delivered == 31)  # with a sighting
    broker.kill()
    broker.start()
    until(lambda: sender.delivered == 62)
    broker.kill()
    assert "31 messages" in until(outbox.problems)[0]
    broker.start()
    listener = running(Listener(broker.port))
    monkeypatch.setattr(publisher, "CONFIRM_AFTER_S", 0.1)
    until(lambda: len(numbers(listener)) == 30 and not Outbox(outbox.store).backlog)
    assert not outbox.problems()


def test_a_clean_stop_leaves_nothing_to_repeat(outbox, publish, broker, monkeypatch):
    monkeypatch.setattr(publisher, "CONFIRM_AFTER_S", 1000)
    fill(outbox, map(report, range(30)))
    sender = publish(broker.url)
    until(lambda: not outbox.backlog)
    sender.close(60)
    assert Outbox(outbox.store).backlog == 0


def test_a_wrong_password_and_a_denied_topic_are_named_and_nothing_is_lost(
    tmp_path, outbox, publish, running
):
    broker = running(Mosquitto.deployed(tmp_path))
    listener = running(Listener(broker.port, "dashboard"))
    fill(
        outbox,
        [report(number, station="garden" if number % 2 else "another") for number in range(60)],
    )
    wrong = publish(broker.login("garden", "wrong"))
    until(lambda: "password" in (wrong.problem or ""))
    wrong.close(0)
    assert outbox.backlog == 62  # with two sightings
    (tmp_path / "password").write_text("secret\r\n")
    sender = publish(broker.url, username="garden", password_file=tmp_path / "password")
    until(lambda: sender.is_stuck and len(numbers(listener)) == 30)
    assert "songpost/another/" in sender.problem
    assert (numbers(listener), outbox.backlog) == (list(range(1, 60, 2)), 31)


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_an_oversize_message_is_kept_and_blocks_nothing(
    tmp_path, outbox, publish, running, protocol
):
    broker = running(Mosquitto(tmp_path, "allow_anonymous true\nmax_packet_size 2000"))
    listener = running(Listener(broker.port))
    fill(outbox, [report(number, file="x" * (5000 if number == 3 else 1)) for number in range(40)])
    sender = publish(broker.url, protocol=protocol)
    until(lambda: sender.is_stuck and len(numbers(listener)) == 39)
    assert "too large" in sender.problem
    assert [len(message.payload) > 5000 for message in outbox.oldest(9)] == [True]
