"""Find similar, in the API and in real browsers."""

import numpy as np
import pytest

from monitor.dashboard.server import serve
from monitor.settings import DashboardSettings
from monitor.store import embeddings
from monitor.store.database import Store
from tests.monitor.search import sounds
from tests.monitor.station.bench import Bench, SetClock
from tests.support import free_port, replay, request, songpost


@pytest.fixture
def served(own_survey):
    """The survey's dashboard: its port, and the ids of the windows with and without a frog."""
    with Store(own_survey) as store:
        with store.transaction() as db:
            windows = embeddings.sample(db, embeddings.spaces(db)[0].name, 100)
        port = free_port()
        serve(DashboardSettings(port=port), store)
        frogs = [f"window-{each.id}" for each in windows if each.offset_s >= 15]
        yield port, frogs, [f"window-{each.id}" for each in windows if each.offset_s < 15]


def marks(right, wrong=()):
    return [{"id": each, "right": each in right} for each in (*right, *wrong)]


def hears_only_the_frog(bundle, surveyed, name):
    reports = replay(
        surveyed / "frog.wav", surveyed / "card/Pond/20270503_080000.wav", "--model", bundle
    )
    found = [name in [each["common_name"] for each in own["detections"]] for own in reports]
    return found == [True, False, False, False, True]


def test_a_user_finds_a_sound_marks_it_and_teaches_it(served, surveyed, page):
    port, frogs, _ = served
    name = "<b>Frog</b> & co"
    page.open(f"http://127.0.0.1:{port}/#detections")
    page.click("a", "Find similar")
    page.find("h2", "Most similar")
    page.open(f"http://127.0.0.1:{port}/#similar?clip={frogs[-1]}")
    page.find(f".clips .clip:first-child[data-id={frogs[-1]}]")
    page.wait(lambda: page.js("return document.querySelector('.columns img').naturalWidth"))
    page.type("[name=sound]", name)
    page.click("button", "Teach")
    page.find(".trouble", "Mark at least 2")
    for place, words in ((1, "Right"), (2, "Right"), (3, "Right"), (8, "Wrong")):
        page.click(f".clips .clip:nth-child({place}) button", words)
    page.find("[role=status]", "4 new marks, 3 of them right")
    page.click("button", "Teach")
    page.find("h2", "Judge these next")
    assert page.texts("td")[:4] == [name, "3", "100%", "100%"]
    assert "3 right, 1 wrong" in page.texts("td")
    page.check_accessibility()
    assert hears_only_the_frog(page.texts(".bundle")[0], surveyed, name)


def test_marks_add_up_and_the_next_to_judge_are_new(served, surveyed, own_survey, tmp_path):
    port, frogs, others = served
    body = {"sound": "Frog", "marks": marks(frogs[-2:], others[:1])}
    _, first = request(port, "/api/teach", body)
    assert not {hit["id"] for hit in first["hits"]} & {*frogs[-2:], others[0]}
    assert first["hits"][0]["id"] in frogs
    _, second = request(port, "/api/teach", {"sound": " frog", "marks": marks(frogs[:1])})
    assert second["sounds"] == [{"sound": "Frog", "right": 3, "wrong": 1}]
    assert "too few" in second["figures"][0]["advice"][0]
    songpost("backup", "--data-dir", own_survey, "--output", tmp_path / "backup.zip")
    songpost("restore", tmp_path / "backup.zip", "--data-dir", tmp_path / "restored")
    (restored,) = tmp_path.glob("restored/models/*-taught")
    assert hears_only_the_frog(restored, surveyed, "Frog")
    taught = songpost("teach", tmp_path / "restored", "--out", tmp_path / "again")
    assert taught.stdout.splitlines()[1].split()[:2] == ["Frog", "3"]
    assert songpost("search", surveyed / "frog.wav", "--data-dir", tmp_path / "restored").stdout
    assert request(port, "/api/teach/forget", {"sound": "Frog"})[1] == {"sounds": []}


@pytest.mark.parametrize(
    ("sound", "extra", "error"),
    [
        ("Great Tit", [], "names Great Tit already"),
        ("", [], "must be text"),
        ("Frog", ["window-999999"], "search once more"),
    ],
)
def test_bad_marks_are_refused_and_none_is_saved(served, sound, extra, error):
    port, frogs, _ = served
    status, answer = request(port, "/api/teach", {"sound": sound, "marks": marks(frogs + extra)})
    assert (status, error in answer["error"]) == (400, True)
    assert request(port, f"/api/similar?clip={frogs[0]}")[1]["sounds"] == []


def test_a_station_offers_the_moments_that_it_has_clips_of(tmp_path):
    with Store(tmp_path / "data") as store:
        bench = Bench(store, SetClock(), embeddings=True, exhaustive=True)
        station = bench.station
        station.outbox.add_write(station._store_settings)
        station.clips.offer = lambda report_id, interval, **_: station.clips.keep(
            report_id, interval
        )
        heard = [sounds.song(0), *map(sounds.quiet, range(3)), sounds.song(4), sounds.quiet(5)]
        bench.hear(np.concatenate(heard), sounds.RATE_HZ)
        port = free_port()
        serve(DashboardSettings(port=port), store, station)
        first, second = [report.id for report in bench.reports if report.detections]
        hits = request(port, f"/api/similar?clip={first}")[1]["hits"]
        assert [(hit["file"], hit["offset_s"]) for hit in hits] == [
            (f"{first}.flac", 0),
            (f"{second}.flac", 2),
        ]
        assert request(port, f"/api/clips/{hits[1]['id']}.flac")[0] == 200
