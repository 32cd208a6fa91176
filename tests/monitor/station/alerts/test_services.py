"""Alerts to a service that is away, slow or refusing."""

import io
import logging

import pytest

from monitor.common.errors import UsageError
from monitor.station.alerts import services
from monitor.station.alerts.alert import Alert, notice_of
from monitor.store import deliveries
from tests.support import songpost, until
from tests.support.web_service import Phone
from tests.toys import LABELS


@pytest.fixture
def logged():
    """What reaches the log that users see. `caplog` also takes what is kept from it."""
    handler = logging.StreamHandler(io.StringIO())
    logging.getLogger().addHandler(handler)
    yield handler.stream.getvalue
    logging.getLogger().removeHandler(handler)


def waiting(store):
    with store.transaction() as db:
        return deliveries.waiting(db)


def test_an_alert_waits_through_an_outage_and_a_restart_and_is_sent_once(alerting, phone, store):
    phone.close()
    post = alerting()
    post.hear(clip_s=1)
    post.wait(120)
    assert "cannot be reached" in post.outreach.problems()[0]
    post = alerting()
    post.wait(60)
    phone.come_back()
    post.wait(30)
    alerting().wait(3600)
    assert [len(message["attachments"]) for message in phone.messages] == [1]
    assert not post.outreach.problems()
    assert not waiting(store)


def test_retries_begin_within_a_minute_and_slow_down_and_tell_no_token(
    alerting, phone, store, logged
):
    phone.refusal = lambda _: 401
    post = alerting()
    post.hear()
    post.wait(60, steps=12)
    assert len(phone.asked) == 5
    post.wait(86_400, steps=1)
    (sender,) = post.outreach.senders
    assert sender.step() == 600
    assert post.outreach.problems() == [
        "alerts to json are waiting, and will be tried again: "
        "it answers 401, so check its address and token"
    ]
    assert logged().splitlines() == post.outreach.problems()
    with store.transaction() as db:
        assert Phone.TOKEN not in "".join(db.iterdump())


def test_a_mended_url_gets_what_waited_and_a_removed_one_is_dropped(alerting, phone, store, caplog):
    phone.refusal = lambda request: 404 if "slip" in request.path else None
    post = alerting(urls=[phone.url + "slip", f"form://127.0.0.1:{phone.port}/slip"])
    post.hear()
    post.wait()
    assert waiting(store) == {"alerts to json": 1, "alerts to form": 1}
    alerting().wait()
    assert len(phone.messages) == 1
    assert not waiting(store)
    assert "1 alerts to form are dropped" in caplog.text


def test_a_service_that_refuses_clips_still_gets_the_alert(alerting, phone):
    phone.refusal = lambda request: 413 if b"base64" in request.body else None
    post = alerting()
    post.hear(clip_s=1)
    post.wait()
    assert [message["attachments"] for message in phone.messages] == [[]]


def test_a_slow_service_holds_up_neither_the_store_nor_another_and_gets_one(
    alerting, phone, running, store
):
    other = running(Phone())
    phone.may_answer.clear()
    post = alerting(urls=[phone.url, other.url])
    post.hear()
    post.clock.now_s += 20
    post.outreach.start(dict)
    until(lambda: phone.asked and other.taken)
    post.hear(LABELS[1], 0.5)
    assert post.outbox.backlog == 3
    phone.may_answer.set()
    post.outreach.close(drain=True)
    assert len(phone.asked) == len(other.asked) == 1
    assert not waiting(store)


def test_a_long_list_is_cut_to_what_the_service_takes():
    alerts = [Alert(kind="bird", site="garden", title="", text=f"Bird {n:02}") for n in range(40)]
    assert notice_of(alerts, 45).body == "Bird 00\nBird 01\nBird 02\nand 37 more lines"


@pytest.mark.parametrize("url", ["nosuch://s3cret", "s3cret", "json://"])
def test_a_wrong_url_is_named_by_its_number_alone(alerting, phone, logged, url):
    with pytest.raises(UsageError, match=r"URL 2 of alerts\.urls") as raised:
        alerting(urls=[phone.url, url])
    assert "s3cret" not in str(raised.value) + logged()


def test_no_password_goes_to_another_machine_in_clear_unasked(alerting, phone, monkeypatch):
    monkeypatch.setattr(services, "is_loopback", lambda _: False)
    for url in (phone.url, f"gotify://127.0.0.1:{phone.port}/{Phone.TOKEN}"):
        with pytest.raises(UsageError, match="in clear"):
            alerting(urls=[url])
    for allowed in (
        {"allow_cleartext": True},
        {"urls": phone.url.replace("json:", "jsons:")},
        {"urls": f"json://127.0.0.1:{phone.port}"},
    ):
        assert alerting(**allowed).outreach.senders


def test_doctor_sends_a_test_only_when_asked(phone, toy, broker, tmp_path):
    config = tmp_path / "songpost.yaml"
    config.write_text(f"station: garden\nalerts:\n  urls:\n    - {phone.url}\n    - {phone.url}2\n")
    phone.refusal = lambda request: 403 if request.path.endswith("2") else None
    doctor = ["doctor", "--config", config, "--model", toy, "--mqtt", broker.url]
    doctor += ["--source", tmp_path, "--data-dir", tmp_path / "data"]
    assert "alerts: they go to json, json 2" in songpost(*doctor).stdout
    assert not phone.asked
    ran = songpost(*doctor, "--test-alert", status=1)
    assert "ok       alerts to json: a test was sent" in ran.stdout
    assert "PROBLEM  alerts to json 2: it answers 403" in ran.stdout
    assert phone.titles == ["A test from Songpost"]
    assert Phone.TOKEN not in ran.stdout + ran.stderr
