"""A survey analyses each recording once for each model, whatever happens to its files."""

import json
import os
import shutil

import pytest

from monitor.audio.decode import AudioFile
from monitor.pipeline.analyser import Analyser
from monitor.replay import planning, survey
from tests.monitor.station.watch import first, preallocated, stereo, wav
from tests.support import (
    SONGPOST,
    Process,
    free_port,
    is_open,
    replay,
    request,
    songpost,
    until,
    write,
)
from tests.support.cards import DAWN, NOON, Cards, with_guano
from tests.toys import bundle, entry, hum

SONG = wav(0.9, 0.3, 0.05)
HEARD = [("north", "04:00:00", 0.9), ("north", "04:00:05", 0.3)]


@pytest.fixture
def analysed(monkeypatch):
    """The name of the file of each interval that is analysed."""
    names = []
    report = Analyser.report

    def noting(analyser, item, **options):
        names.append(os.path.basename(item.interval.origin.file))  # noqa: PTH119
        return report(analyser, item, **options)

    monkeypatch.setattr(Analyser, "report", noting)
    return names


def detections(cards, *flags):
    lines = songpost("records", "--data-dir", cards.data, *flags).stdout.splitlines()
    return [each for line in lines for each in json.loads(line)["detections"]]


def test_it_keeps_low_scores_and_effort_and_no_audio(cards):
    cards.put(f"north/{DAWN}", SONG)
    cards.put(f"south/{DAWN}", wav(0, 0.8))
    done = cards.survey()
    assert cards.heard() == [*HEARD, ("south", "04:00:05", 0.8)]
    assert cards.effort() == {"north": 15, "south": 5}
    assert done.stdout.splitlines()[1].split() == ["north", *["2027-05-01"] * 2, "0.0", "1", "1"]
    assert {path.name for path in cards.data.iterdir()} <= {"songpost.db", "lock"} | {
        "songpost.db-wal",
        "songpost.db-shm",
    }
    assert cards.rows("SELECT count(*) FROM outbox") == [(0,)]


def test_thresholds_are_applied_afterwards_without_the_audio(cards):
    path = cards.put(f"north/{DAWN}", SONG)
    cards.survey()
    replayed = [
        each for line in replay(path, "--model", cards.model) for each in line["detections"]
    ]
    shutil.rmtree(cards.root)
    (expected,) = replayed
    assert detections(cards) == [expected | {"threshold": 0.5}]
    assert len(detections(cards, "--min-confidence", 0.2)) == 2


def test_a_new_threshold_analyses_nothing_and_changes_the_totals(cards, analysed):
    cards.put(f"north/{DAWN}", SONG)
    cards.survey()
    assert cards.rows("SELECT sum(count) FROM days") == [(1,)]
    cards.survey("--min-confidence", 0.25)
    assert len(analysed) == 3
    assert cards.rows("SELECT sum(count) FROM days") == [(2,)]
    assert len(detections(cards)) == 2


def test_run_again_it_opens_no_old_file_and_analyses_only_a_new_card(cards, analysed, monkeypatch):
    cards.put(f"north/{DAWN}", SONG)
    cards.survey()
    with monkeypatch.context() as patch:
        patch.setattr(AudioFile, "__init__", None)
        assert "nothing is new" in cards.survey(zone=None).stderr
    cards.put(f"north/card2/{NOON}", wav(0.7))
    cards.put(f"south/{NOON}", wav(0.6))
    assert "2 analysed; 1 analysed before" in cards.survey(zone=None).stderr
    assert analysed == [DAWN] * 3 + [NOON] * 2
    assert all(each["start"] for each in cards.reports())
    assert cards.effort() == {"north": 20, "south": 5}


@pytest.mark.parametrize("name", [DAWN, "robin.wav"])
@pytest.mark.parametrize("repeat", [os.rename, shutil.copy, os.link])
def test_a_recording_that_is_moved_or_copied_is_not_analysed_again(cards, analysed, name, repeat):
    path = cards.put(f"north/{name}", SONG)
    cards.survey()
    reports = cards.reports()
    repeat(path, path.with_name(f"copy_{name}"))
    assert "nothing is new" in cards.survey().stderr
    assert len(analysed) == 3
    assert cards.reports() == reports
    assert cards.effort() == {"north": 15}


def test_a_card_that_was_copied_twice_counts_once(cards):
    cards.put(f"north/a/{DAWN}", first(SONG, 7))
    cards.put(f"north/b/{DAWN}", SONG)
    cards.put(f"north/c/{DAWN}", SONG)
    cards.put(f"north/d/{DAWN}", first(SONG, 3))
    assert "2 left out as copies" in cards.survey().stderr
    assert cards.heard() == HEARD
    assert cards.effort() == {"north": 15}


@pytest.mark.parametrize(
    "part",
    [
        first(SONG, 7),
        preallocated(SONG, 2),
        preallocated(SONG, 0),
        SONG[:40_044] + bytes(99_000) + SONG[139_044:],
    ],
    ids=["cut", "preallocated", "zeros", "hole"],
)
def test_a_copy_that_was_unfinished_is_replaced_by_the_whole(cards, part):
    cards.put(f"north/{DAWN}", part)
    cards.survey()
    cards.put(f"north/{DAWN}", SONG)
    assert "1 analysed again" in cards.survey().stderr
    assert cards.heard() == HEARD
    assert cards.effort() == {"north": 15}


def test_moved_recordings_are_told_of_and_found_again_there_and_back(cards, analysed):
    cards.put(f"north/{DAWN}", SONG)
    cards.put(f"south/{DAWN}", SONG)
    cards.survey()
    for name in ("disk", "cards"):
        old = Cards(cards.home, cards.model)
        old.root = cards.root
        cards.move(name)
        assert "if the recordings have moved" in old.survey(status=1).stderr
        assert "2 found again" in cards.survey().stderr
        paths = [os.fsdecode(path) for (path,) in cards.rows("SELECT path FROM recordings")]
        assert paths == [str(cards.root / site / DAWN) for site in ("north", "south")]
    assert len(analysed) == 6
    shutil.rmtree(cards.root / "south")
    assert "have moved or are away: 1" in cards.survey().stderr
    assert cards.effort() == {"north": 15, "south": 15}


@pytest.mark.parametrize("stop", [KeyboardInterrupt, SystemExit])
def test_interrupted_it_goes_on_to_the_same_store(cards, analysed, monkeypatch, stop):
    for hour in range(10, 16):
        cards.put(f"north/20270501_{hour}0000.wav", wav(*[0.8] * 6))
    whole = Cards(cards.home, cards.model)
    whole.data = cards.home / "whole"
    whole.survey()
    analysed.clear()
    report = Analyser.report

    def stopping(analyser, item, **options):
        if len(analysed) == 20:
            raise stop(130)
        return report(analyser, item, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Analyser, "report", stopping)
        if stop is SystemExit:  # as a kill, which leaves no time to finish
            patch.setattr(survey, "STORE_EVERY_S", 0)
            patch.setattr(survey.Survey, "finish", lambda _: None)
        cards.survey(status=130)
    assert "3 analysed; 3 analysed before" in cards.survey().stderr
    assert len(analysed) == 20 + 18
    assert cards.reports() == whole.reports()
    for table in ("days", "effort", "summaries"):
        assert cards.rows(f"SELECT * FROM {table}") == whole.rows(f"SELECT * FROM {table}")


@pytest.mark.parametrize("name", ["tits", "toy"])
def test_another_model_is_told_of_and_kept_apart(cards, analysed, name):
    cards.put(f"north/{DAWN}", SONG)
    assert "the model is now" not in cards.survey().stderr
    other = cards.home / "other"
    model = bundle(other, [entry(other, "only", [0, 1])], name=name)
    assert f"the model is now {name}" in cards.survey("--model", model).stderr
    assert cards.effort() == {"north": 15, f"north@{name}": 15}
    assert [each["common_name"] for each in detections(cards)] == ["Great Tit"]
    assert "nothing is new" in cards.survey().stderr
    assert [each["common_name"] for each in detections(cards)] == ["Eurasian Blackbird"]
    assert len(analysed) == 6


def test_a_corrected_zone_moves_detections_effort_and_reviews(cards, analysed):
    cards.put(f"north/{DAWN}", SONG)
    cards.put("north/zoned.wav", with_guano(wav(0.7), Timestamp="2027-05-01T12:00:00Z"))
    cards.survey()
    cards.review(0.3, "confirmed")
    assert "1 analysed again" in cards.survey(zone="UTC+5").stderr
    assert analysed.count("zoned.wav") == 1
    times = "SELECT datetime(time_s, 'unixepoch'), verdict FROM detections ORDER BY 1"
    assert cards.rows(times) == [
        ("2027-04-30 23:00:00", None),
        ("2027-04-30 23:00:05", "confirmed"),
        ("2027-05-01 12:00:00", None),
    ]
    assert cards.rows("SELECT hour, listened_s FROM effort") == [(4, 15), (17, 5)]
    assert len(detections(cards)) == 3


def test_other_settings_analyse_again_and_lose_no_review(cards):
    cards.put(f"north/{DAWN}", SONG)
    cards.survey()
    cards.review(0.3, "confirmed")
    (cards.home / "list.txt").write_text("Great Tit")
    assert "1 analysed again" in cards.survey("--species-list", cards.home / "list.txt").stderr
    assert cards.heard() == HEARD[1:]
    cards.survey()
    assert cards.heard() == HEARD
    assert [each.get("verdict") for each in detections(cards)] == [None, "confirmed"]


def test_bad_files_are_named_and_stop_nothing(cards):
    cards.put(f"north/{DAWN}", SONG)
    cards.put("north/0-empty.wav", b"")
    cards.put("north/0-header.wav", SONG[:44])
    os.mkfifo(cards.root / "north/0-pipe.wav")
    (cards.root / "north/0-link.wav").symlink_to("nowhere")
    cards.put(os.fsdecode(b"north/\xff.wav"), wav(0.05))
    for _ in range(2):
        told = cards.survey(status=1).stderr
        assert all(f"0-{name}.wav" in told for name in ("empty", "header", "pipe", "link"))
        assert "4 of 6 files could not be read" in told
        assert cards.heard() == HEARD


def test_files_without_a_time_are_named_and_marked(cards):
    cards.put("north/robin.wav", SONG)
    assert "state no time" in cards.survey().stderr
    assert cards.rows("SELECT DISTINCT time_doubtful FROM summaries") == [(1,)]


def test_only_the_chosen_channels_are_heard(cards):
    stereo(cards.put(f"north/{DAWN}", b""), 0.9, 0.6)
    assert f"{DAWN}: it has no channel 3" in cards.survey("--channels", 3, status=1).stderr
    cards.survey("--channels", 2)
    assert cards.heard() == [("north", "04:00:00", 0.6)]


def test_a_stations_data_folder_is_refused(cards, store):
    cards.put(f"north/{DAWN}", SONG)
    with store.transaction() as db:
        db.execute("INSERT INTO stations (name, replay) VALUES ('garden', 0)")
    store.close()
    assert "a station's records" in cards.survey("--data-dir", store.folder, status=2).stderr


def test_several_processes_make_the_same_store(cards, monkeypatch):
    for number in range(9):
        write(cards.root / f"s{number % 2}/20270501_0{number}0000.flac", hum(0.9, 0.2), 8000)
    cards.put("s0/bad.wav", b"")
    alone = Cards(cards.home, cards.model)
    alone.data = cards.home / "alone"
    alone.survey(status=1)
    monkeypatch.setattr(planning, "WORTH_A_PROCESS_BYTES", 1)
    monkeypatch.setattr(Analyser, "report", None)  # in this process
    assert "bad.wav" in cards.survey("--workers", 4, status=1).stderr
    assert cards.reports() == alone.reports()
    assert cards.effort() == {"s0": 50, "s1": 40}


def test_a_card_is_added_while_the_dashboard_is_open_and_reviews_go_on(cards, running):
    cards.put(f"north/{DAWN}", SONG)
    cards.survey()
    port = free_port()
    flags = ["dashboard", "--data-dir", cards.data, "--port", port]
    running(Process([*SONGPOST, *flags], cards.home / "log"))
    until(lambda: is_open(port))
    cards.put(f"south/{DAWN}", wav(0, 0.8))
    cards.survey()
    queue = request(port, "/api/review")[1]["queue"]
    assert sorted(round(row["confidence"], 1) for row in queue) == [0.8, 0.9]
    items = [{"id": row["id"], "model_name": row["model_name"]} for row in queue]
    assert request(port, "/api/review", {"items": items, "verdict": "confirmed"})[0] == 200
    assert [each["verdict"] for each in detections(cards)] == ["confirmed"] * 2
