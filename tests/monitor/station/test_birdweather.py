"""Uploads, to a server on loopback that acts as BirdWeather is described to."""

import logging
from pathlib import Path

import pytest

from monitor.common.errors import UsageError
from monitor.common.place import Place
from monitor.messages import Detection
from monitor.models.bundle import Bundle
from monitor.models.labels import Label
from monitor.models.translation import translation_of
from monitor.settings import Settings
from monitor.station.sender import Undelivered
from monitor.station.service_checks import service_checks
from tests import toys
from tests.monitor.station.post import Post
from tests.support.web_service import FakeBirdWeather

BLACKBIRD, TIT = toys.LABELS
CHAINSAW = Label(scientific_name="chainsaw", common_name="chainsaw")
BIRDNET = {"members": ["birdnet-2-4"]}


@pytest.fixture
def server(running):
    return running(FakeBirdWeather())


@pytest.fixture
def uploading(store, server, tmp_path):
    folder = tmp_path / "birdnet"
    base = toys.bundle(folder, [toys.entry(folder, "birdnet-2-4", [1, 0])])
    birdnet = toys.taught(base, tmp_path / "taught", CHAINSAW.scientific_name)

    def start(token=server.TOKEN, model=birdnet, clock=None, **changes):
        (tmp_path / "token").write_text(f"\ufeff{token}\r\n", encoding="utf-8")
        birdweather = {"token_file": tmp_path / "token", "url": server.url}
        settings = {"latitude": 46.7, "longitude": 5.9, "birdweather": birdweather, **changes}
        return Post(store, Bundle.load(Path(model)).manifest, clock, model=model, **settings)

    return start


def detections(*labels):
    return [Detection(**dict(label), confidence=0.75) for label in labels]


def names(server):
    return [each["commonName"] for each in server.detections]


def test_a_clip_goes_once_with_each_of_its_birds_but_no_taught_label(
    uploading, server, store, languages
):
    store.translation = translation_of(Settings(language="de"))
    post = uploading()
    heard = post.hear(clip_s=7, detections=detections(BLACKBIRD, CHAINSAW, TIT), **BIRDNET)
    post.hear(CHAINSAW, clip_s=7, **BIRDNET)
    post.wait()
    (soundscape,) = server.soundscapes
    assert soundscape.body == post.clip_path(heard).read_bytes()
    assert soundscape.query == {"timestamp": ["2027-05-01T01:59:58.000+02:00"]}
    assert names(server) == ["Eurasian Blackbird", "Great Tit"]
    assert server.detections[1] == {
        "timestamp": "2027-05-01T02:00:00.000+02:00",
        "lat": 46.7,
        "lon": 5.9,
        "soundscapeId": 100,
        "soundscapeStartTime": 2,
        "soundscapeEndTime": 7,
        "commonName": "Great Tit",
        "scientificName": "Parus major",
        "algorithm": "2p4",
        "confidence": 0.75,
    }


def test_what_is_doubtful_rejected_repeated_or_not_birdnets_stays_at_home(uploading, server):
    post = uploading(prefer_recorded_place=True)
    post.hear(time_doubtful=True, **BIRDNET)
    post.hear(start=None, **BIRDNET)
    post.hear(members=["small-a"])
    post.reject(post.hear(**BIRDNET))
    grown = {"id": "ab", "file": "a.wav", **BIRDNET}
    post.hear(TIT, duration_s=2, **grown)
    post.hear(TIT, duration_s=5, **grown)
    post.wait()
    assert names(server) == ["Great Tit"]
    assert post.outreach.birdweather.is_here(Place(46.72, 5.93))
    assert not post.outreach.birdweather.is_here(Place(48.1, 5.9))


@pytest.mark.parametrize("refusal", [None, 503, 429, 403, (200, b"<html>Log in to Wi-Fi</html>")])
def test_it_catches_up_in_order_after_an_outage_and_a_restart(uploading, server, caplog, refusal):
    caplog.set_level(logging.INFO)
    server.refusal = lambda _: refusal
    if not refusal:
        server.close()
    post = uploading()
    for label in (BLACKBIRD, TIT, TIT):
        post.hear(label, clip_s=5, **BIRDNET)
        post.wait(10, steps=1)
    (problem,) = post.outreach.problems()
    assert server.TOKEN not in problem + caplog.text
    server.refusal = lambda _: None
    if not refusal:
        server.come_back()
    for _ in range(2):
        uploading(clock=post.clock).wait()
    assert names(server) == ["Eurasian Blackbird", "Great Tit", "Great Tit"]
    assert [each["soundscapeId"] for each in server.detections] == [100, 101, 102]


@pytest.mark.parametrize(("status", "problems"), [(422, 0), (500, 1)])
def test_one_that_is_always_refused_does_not_hold_up_the_rest(uploading, server, status, problems):
    server.refusal = lambda request: status if b"Turdus" in request.body else None
    post = uploading()
    post.hear(BLACKBIRD, clip_s=5, **BIRDNET)
    post.hear(TIT, **BIRDNET)
    post.wait(50, steps=5)
    assert names(server) == ["Great Tit"]
    assert len(post.outreach.problems()) == problems


def test_a_detection_goes_alone_if_its_clip_is_refused(uploading, server):
    server.refusal = lambda request: 413 if request.body.startswith(b"fLaC") else None
    post = uploading()
    post.hear(clip_s=5, **BIRDNET)
    post.wait()
    assert ["soundscapeId" in each for each in server.detections] == [False]


def test_it_needs_birdnet_a_place_and_a_token(uploading, toy):
    with pytest.raises(UsageError, match="only BirdNET's detections, and the model is toy"):
        uploading(model=toy)
    with pytest.raises(UsageError, match="needs the station's place"):
        uploading(latitude=None, longitude=None)
    for token in ("", "token: s3cret", "s3cret/../users"):
        with pytest.raises(UsageError, match="token, and nothing else") as raised:
            uploading(token)
        assert "s3cret" not in str(raised.value)


def test_doctor_tries_the_token(uploading):
    def check(post):
        return dict(service_checks(post.settings, test_alert=False))["BirdWeather"]()

    assert "knows the token" in check(uploading())
    with pytest.raises(Undelivered, match="403, so check its address and token"):
        check(uploading("wrong"))
