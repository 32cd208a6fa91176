"""A watched folder: each second of each recording is reported and counted once."""

import os
import random
import shutil
from collections import Counter

import pytest
import soundfile

from monitor.audio.decode import AudioFile
from monitor.mqtt.subscriber import store_message
from monitor.store import effort, stations
from tests.monitor.station.watch import Watch, first, preallocated, stereo, wav
from tests.toys import MAY_DAY_S, bundle, entry

DATED = "20270501_040000.wav"
SONG = wav(0.9, 0.8, 0.7)
HEARD = [(0, 5, 0.9), (5, 5, 0.8), (10, 5, 0.7)]


@pytest.fixture
def watch(tmp_path, monkeypatch, toy):
    own = Watch(tmp_path, monkeypatch, model=toy)
    yield own
    own.kill()


def as_flac(path, other):
    soundfile.write(other.with_suffix(".flac"), soundfile.read(path, dtype="int16")[0], 8000)


@pytest.mark.parametrize("name", [DATED, "robin.wav"])
@pytest.mark.parametrize("repeat", [os.rename, shutil.copy, os.link, os.symlink, as_flac])
def test_a_recording_that_is_moved_copied_or_linked_is_the_same_one(watch, name, repeat):
    path = watch.put(name, SONG)
    watch.settle()
    (watch.card / "done").mkdir()
    repeat(path, watch.card / "done" / f"copy_{name}")
    watch.settle()
    assert watch.heard() == HEARD
    assert len(watch.sent("detections")) == 3
    assert watch.effort() == (15, 0, 0)
    assert watch.rows("SELECT count(*) FROM reports WHERE recording = 1") == [(3,)]


@pytest.mark.parametrize("name", [DATED, "REC001.wav"])
@pytest.mark.parametrize("peaks", [(0.6,), (0.6, 0.6, 0.6), (0.6,) * 4, (0.9, 0.6, 0.6)])
def test_new_audio_under_an_old_name_is_analysed_from_its_beginning(watch, name, peaks):
    status = watch.put(name, SONG).stat()
    watch.settle()
    os.utime(watch.put(name, wav(*peaks)), ns=(status.st_atime_ns, status.st_mtime_ns))
    watch.settle()
    new = [(5 * number, 5, peak) for number, peak in enumerate(peaks)]
    assert sorted(watch.heard()) == sorted(HEARD + new)
    assert watch.effort() == (15 + 5 * len(peaks), 0, 0)


@pytest.mark.parametrize("is_pause_long", [False, True])
@pytest.mark.parametrize("part", [first, preallocated])
@pytest.mark.parametrize("pauses_s", [(0,), (0.03,), (5,), (7,), (2, 6, 8, 14.5)])
def test_a_file_that_pauses_and_grows_loses_and_repeats_nothing(
    watch, store, part, pauses_s, is_pause_long
):
    for pause_s in pauses_s:
        watch.put(DATED, part(SONG, pause_s))
        watch.settle(is_final=is_pause_long)
    watch.put(DATED, SONG)
    watch.settle()
    assert watch.heard() == HEARD
    assert watch.effort() == (15, 0, 0)
    assert watch.rows("SELECT sum(count) FROM days") == [(3,)]
    assert len(watch.sent("sighting")) == 1
    summaries = {each["id"]: each for each in watch.sent("summary")}
    assert sum(sum(each["counts"].values()) for each in summaries.values()) == 3
    if not is_pause_long:
        assert len(watch.sent("detections")) == 3
    with store.transaction() as db:  # a fleet's store ends up the same
        for topic, payload in watch.rows("SELECT topic, payload FROM outbox ORDER BY seq") * 2:
            if not topic.endswith("sighting"):
                store_message(db, topic, payload.encode())
        assert effort.by_day(db, stations.find(db, "garden"), 2027) == {"2027-05-01": 15}
        assert db.execute("SELECT sum(body ->> 'duration_s') FROM reports").fetchone() == (15,)


def with_holes(content, holes_s):
    holed = bytearray(content)
    for begin_s, end_s in holes_s:
        begin, end = len(first(content, begin_s)), len(first(content, end_s))
        holed[begin:end] = bytes(end - begin)
    return bytes(holed)


@pytest.mark.parametrize("name", ["20270501_035950.wav", "robin.wav"])
@pytest.mark.parametrize("is_pause_long", [False, True])
@pytest.mark.parametrize(
    "stages",
    [
        [[(5, 15)]],
        [[(0, 12.3)]],
        [[(2.2, 17), (22, 25)], [(9, 17)]],
        [[(3, 9), (13, 25)], [(3, 9)], [(6.1, 6.4)]],
        [[(second + 0.3, second + 0.6) for second in range(24)]],
    ],
)
def test_a_copy_that_fills_holes_out_of_order_ends_as_a_plain_one(
    watch, monkeypatch, name, stages, is_pause_long
):
    monkeypatch.setattr("monitor.station.folder_effort.HOLD_S", 0 if is_pause_long else 60)
    peaks = (0.9, 0.8, 0.7, 0.6, 0.9)
    content = wav(*peaks)
    for holes_s in [*stages, []]:
        watch.put(name, with_holes(content, holes_s))
        watch.settle(is_final=is_pause_long)
    watch.settle()
    assert watch.rows("SELECT count(*) FROM recordings") == [(1,)]
    assert watch.heard() == [(5 * number, 5, peak) for number, peak in enumerate(peaks)]
    assert watch.effort() == (25, 0, 0)
    summaries = {each["id"]: each for each in watch.sent("summary")}.values()
    assert sum(each["analysed_s"] for each in summaries) == pytest.approx(25)
    assert sum(each["duration_s"] for each in summaries) == pytest.approx(25)
    assert sum(sum(each["counts"].values()) for each in summaries) == 5


def test_a_recorder_that_keeps_its_header_right_has_one_interval_revised_at_most(watch):
    watch.start(mqtt={"birdnet_topic": "birdnet"})
    for seconds in (2, 4, 7, 9, 12):
        watch.put(DATED, wav(0.8, seconds=seconds))
        watch.settle(is_final=False)
    watch.settle()
    assert [each["duration_s"] for each in watch.sent("detections")] == [2, 5, 5, 2]
    assert len(watch.sent("birdnet")) == 3
    assert watch.effort() == (12, 0, 0)


def test_files_out_of_order_and_a_recorders_pauses_lose_nothing(watch):
    for minute in ("00", "30", "02", "01"):
        watch.put(f"20270501_04{minute}00.wav", wav(0.05, seconds=60))
        watch.settle()
    watch.put(
        "other/20270501_040030.wav", wav(0.8, 0, 0.8, 0)
    )  # a second recorder, at the same time
    watch.settle()
    assert watch.effort() == (250, 10, 0)
    assert sum(each["duration_s"] for each in watch.sent("summary")) == 260


def test_a_dead_recorder_is_not_hidden_by_a_sound_one_on_the_same_schedule(watch):
    watch.put(f"a/{DATED}", wav(0, 0))
    watch.settle()
    watch.put(f"b/{DATED}", SONG)
    watch.settle()
    assert watch.effort() == (15, 10, 0)


def test_short_files_without_times_keep_their_effort_though_they_are_alike(watch):
    for number in range(12):
        watch.put(f"clip{number}.wav", wav(0.8, seconds=0.7))
    watch.scan()
    watch.station.turn()
    watch.kill()
    watch.settle()
    assert len(watch.reports()) == 12
    assert watch.effort() == (8.4, 0, 0)


def test_the_minute_before_a_kill_is_stored_with_its_reports_and_sent_later(watch, monkeypatch):
    path = watch.put(DATED, wav(*[0.8] * 11))
    watch.scan()
    watch.station.turn()
    watch.kill()
    assert (len(watch.reports()), watch.effort(), watch.sent("summary")) == (8, (40, 0, 0), [])
    path.unlink()
    monkeypatch.setattr("monitor.station.folder_effort.HOLD_S", 0)
    watch.settle()
    assert [each["counts"] for each in watch.sent("summary")] == [{"Turdus merula": 8}]


def test_another_store_gives_the_same_ids_whatever_short_pauses_and_kills_came_between(
    watch, tmp_path
):
    content = wav(*[0.8] * 14)
    watch.put(DATED, first(content, 12))
    watch.settle(is_final=False)
    watch.put(DATED, content)
    watch.scan()
    watch.station.turn()
    watch.kill()
    sent = []
    for name in ("station", "another"):
        watch.start(data_dir=tmp_path / name)
        watch.settle()
        watch.kill()
        sent.append(watch.sent("detections") + watch.sent("summary"))
    assert sent[0] == sent[1] and len(sent[0]) == 16


@pytest.mark.parametrize("name", [DATED, "robin.wav"])
def test_without_a_zone_detections_and_effort_are_filed_on_one_day(watch, monkeypatch, name):
    monkeypatch.setattr("tzlocal.get_localzone_name", lambda: "America/New_York")
    os.utime(watch.put(name, SONG), (0, MAY_DAY_S + 8 * 3600 + 15))
    watch.start(timezone=None)
    watch.settle()
    assert [each["start"] for each in watch.reports()] == [None] * 3
    filed = "SELECT min(time_s) FROM detections UNION SELECT min(time_s) FROM summaries"
    assert watch.rows(filed) == [(MAY_DAY_S + 8 * 3600,)]


def test_a_stop_within_a_file_leaves_the_summaries_that_another_store_sends(watch, tmp_path):
    watch.put(DATED, wav(*[0.8] * 14))
    watch.scan()
    watch.station.turn()
    watch.stop()
    assert [each["duration_s"] for each in watch.sent("summary")] == [40]
    latest = []
    for name in ("station", "another"):
        watch.start(data_dir=tmp_path / name)
        watch.settle()
        watch.stop()
        assert watch.effort() == (70, 0, 0)
        latest.append({each["id"]: each for each in watch.sent("summary")})
    assert latest[0] == latest[1]


def test_a_name_with_only_a_date_is_filed_on_that_day(watch):
    watch.put("pond_2026-06-15.wav", SONG)
    watch.settle()
    assert watch.rows("SELECT day FROM days UNION SELECT day FROM effort") == [("2026-06-15",)]


def test_a_change_of_model_is_told_and_counts_nothing_twice(watch, tmp_path, caplog):
    watch.put(DATED, SONG)
    watch.settle()
    watch.kill()
    assert "the model is now" not in caplog.text
    watch.put("20270501_050000.wav", wav(0.6))
    watch.put(f"copy/{DATED}", SONG)
    other = tmp_path / "other"
    watch.start(model=bundle(other, [entry(other, "only", [0, 1])], name="tits"))
    watch.settle()
    assert "the model is now tits" in caplog.text and "1 by toy" in caplog.text
    assert [each["model"] for each in watch.reports()] == ["toy", "toy", "toy", "tits"]
    assert watch.effort() == (20, 0, 0)


def test_nothing_in_the_folder_stops_it_or_feeds_it_clips(watch, monkeypatch, caplog):
    os.mkfifo(watch.card / "0-pipe.wav")
    (watch.card / "0-loop.wav").symlink_to("0-loop.wav")
    (watch.card / "0-dangling.wav").symlink_to("nowhere")
    (watch.card / "circle").symlink_to(watch.card)
    watch.put("0-empty.wav", b"")
    watch.put("0-odd.wav", wav(0.5))
    watch.put("0-kaleidoscope.w4v", b"x")
    os.utime(watch.put(os.fsdecode(b"\xff.wav"), SONG), (0, 2**36))
    watch.start(data_dir=watch.card / "data")
    clip = watch.put("data/clips/ab/clip.wav", wav(0.6))
    (watch.card / "best.wav").symlink_to(clip)
    decoded = AudioFile.decoded
    monkeypatch.setattr(
        AudioFile,
        "decoded",
        lambda file, *rest: 1 / 0 if "odd" in file.path.name else decoded(file, *rest),
    )
    watch.settle()
    assert watch.heard() == HEARD
    for name in ("pipe", "loop", "dangling", "empty", "odd", "kaleidoscope"):
        assert caplog.text.count(f"0-{name}.") == 1, name
    assert caplog.text.count("a station's clips") == 1
    assert "lock" not in caplog.text


def test_sources_may_share_out_a_recorders_channels_and_a_missing_one_loses_nothing(watch, caplog):
    stereo(watch.card / DATED, 0.9, 0.6)

    def sources(**channels):
        spec = str(watch.card)
        return [{"name": name, "spec": spec, "channels": [n]} for name, n in channels.items()]

    watch.start(sources=sources(left=3))
    watch.settle()
    watch.kill()
    assert "no channel 3" in caplog.text
    watch.start(sources=sources(left=1, right=2))
    watch.settle()
    assert sorted(watch.heard()) == [(0, 5, 0.6), (0, 5, 0.9)]


def test_a_restart_opens_no_file_that_it_has_read(watch, monkeypatch):
    watch.put(DATED, SONG)
    watch.settle()
    watch.kill()
    opened = []
    monkeypatch.setattr("monitor.station.folder.AudioFile", opened.append)
    watch.settle()
    assert opened == []


RECORDINGS = {
    "20270501_035950.wav": wav(0.9, 0.05, *[0.6, 0.7] * 7, 0.8)[:-20_000],
    "20270501_040200.wav": SONG,
    "20270501_040215.wav": SONG,
    "20270501_041000.wav": wav(0.6, 0, 0.9, 0),
    "robin.wav": wav(0.7, 0.9, seconds=3.5),
}


def outcome(watch):
    reports = {each["id"]: (each["duration_s"], each["detections"]) for each in watch.reports()}
    sent = {each["id"]: each for each in watch.sent("summary")}.values()
    listened_s = sum(each["analysed_s"] + each["gated_s"] - each["dead_s"] for each in sent)
    counts = sum((Counter(each["counts"]) for each in sent), Counter())
    return reports, watch.effort(), round(listened_s, 2), counts


@pytest.mark.parametrize("seed", range(12))
def test_no_order_of_copies_moves_kills_and_restarts_changes_reports_or_effort(
    watch, tmp_path, monkeypatch, toy, seed
):
    plain = Watch(tmp_path / "plain", monkeypatch, model=toy)
    for name, content in RECORDINGS.items():
        plain.put(name, content)
    plain.settle()
    plain.kill()
    assert plain.effort() == (130.75, 10, 0)

    draw = random.Random(seed)
    for _ in range(25):
        name, content = draw.choice(list(RECORDINGS.items()))
        place = f"{draw.choice('abc')}/{name}"
        match draw.choice(["copy", "part", "part", "move", "link", "kill", "stop"]):
            case "copy":
                watch.put(place, content)
            case "part":
                part = draw.choice([first, preallocated])
                watch.put(
                    place, part(content, draw.randrange(1, 400) * len(content) // 64_000 / 100)
                )
            case "move" | "link" as action:
                for path in sorted(watch.card.glob(f"*/{name}"))[:1]:
                    moved = watch.card / f"{draw.random()}" / name
                    moved.parent.mkdir()
                    (os.rename if action == "move" else os.link)(path, moved)
            case "kill":
                watch.kill()
            case "stop":
                watch.stop()
        if draw.random() < 0.7:
            watch.scan(is_final=draw.random() < 0.5)
            for _ in range(draw.randrange(3)):
                watch.station.turn()
    for name, content in RECORDINGS.items():
        watch.put(name, content)
    watch.settle()
    watch.settle()
    assert outcome(watch) == outcome(plain)
