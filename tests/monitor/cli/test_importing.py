"""`songpost import`, from each of the three databases."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from datetime import date

import numpy as np
import pytest
import soundfile

from monitor.messages import Report, utc_text
from monitor.models.labels import Label
from monitor.settings import Settings
from monitor.station.naming import with_lasting_names
from monitor.station.speech import SpeechCheck
from monitor.store import counts, importing, sites, species, stations, verdicts
from monitor.store.clips import interval_s
from monitor.store.database import Store, reading
from monitor.store.imported import UnknownEffort
from monitor.store.outbox import Outbox
from tests import toys
from tests.support import program, root, songpost, synthetic_song, write
from tests.support.birdnet_databases import (
    FORMATS,
    Heard,
    add_pi_rows,
    birdnet_pi,
    newer_birdnet_go,
    older_birdnet_go,
)

HISTORY = [
    Heard("2025-01-15 08:00:00"),
    Heard("2025-07-01 05:00:00"),
    Heard("2025-07-01 05:00:00", "Parus major", 0.7123),
    Heard("2025-07-01 05:00:03", "Thinornis dubius"),
    Heard("2025-07-01 05:00:06", "Charadrius dubius"),
    Heard("2025-07-02 23:00:00", "Hyla arborea", common_name="Laubfrosch"),
    Heard("2025-10-26 02:40:00+02:00", "Strix aluco"),
    Heard("2025-10-26 02:10:00+01:00", "Strix aluco"),
    Heard("2025-10-26 02:40:00+01:00", "Strix aluco"),
]
each_format = pytest.mark.parametrize("make", FORMATS)


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def database(tmp_path):
    return tmp_path / "old" / "birds.db"


@pytest.fixture
def bring(data, database):
    def run(*flags, source=database, zone="Europe/Paris", **options):
        return songpost("import", source, "--data-dir", data, "--timezone", zone, *flags, **options)

    return run


def reports(data, *flags):
    lines = songpost("records", "--data-dir", data, *flags).stdout.splitlines()
    return [json.loads(line) for line in lines]


def heard(data, *flags):
    return sorted(
        (report["start"], each["scientific_name"], each["confidence"])
        for report in reports(data, *flags)
        for each in report["detections"]
    )


def expected(history):
    return sorted(
        (
            utc_text(each.moment.timestamp()),
            each.name.replace("Thinornis", "Charadrius"),
            each.confidence,
        )
        for each in history
    )


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def clips(data):
    return {
        each["start"]: path
        for each in reports(data, "--as-published")
        for path in data.glob(f"clips/*/{each['id']}.flac")
    }


@each_format
def test_every_row_arrives_once_at_its_instant_under_one_name(make, database, data, bring):
    make(database, HISTORY[:4])
    assert "Imported 4 detections of 3 species" in bring().stdout
    make(database, HISTORY[4:])
    before = contents(database.parent)
    assert "Imported 5 detections" in bring().stdout
    assert "Imported 0 detections" in bring().stdout
    assert heard(data) == expected(HISTORY)
    assert contents(database.parent) == before
    first = reports(data)[0]
    with reading(data) as db:
        for (body,) in db.execute("SELECT body FROM reports"):
            assert Report.model_validate_json(body).model_dump_json() == body
    assert first["detections"][0]["common_name"] == "Eurasian Blackbird"
    assert b"hunter2" not in (data / "songpost.db").read_bytes()


def test_birdnet_go_s_migrated_database_adds_nothing_to_its_older_one(database, data, bring):
    older_birdnet_go(database, HISTORY)
    bring()
    bring(source=newer_birdnet_go(database.with_name("birdnet_v2.db"), HISTORY))
    assert heard(data) == expected(HISTORY)


def test_two_streams_that_hear_one_bird_are_two_sources(database, data, bring):
    clip = "Amsel-80-2025-07-01-birdnet-RTSP_{}-05:00:00.mp3"
    birdnet_pi(database, [Heard("2025-07-01 05:00:00", clip=clip.format(n)) for n in (1, 2, 2)])
    assert "1 rows were here already, or repeat another" in bring().stdout
    assert [each["source"] for each in reports(data)] == ["birdnet-pi-rtsp-1", "birdnet-pi-rtsp-2"]


def test_first_dates_carry_over_effort_is_unknown_and_nothing_is_sent(database, data, bring):
    birdnet_pi(database, [Heard("2027-01-15 00:30:00", confidence=0.6)])
    bring()
    with Store(data) as store:
        outbox = Outbox(store)
        assert not outbox.backlog
        with_lasting_names(Settings(station="garden"), store)
        for number, label in enumerate(toys.LABELS):
            outbox.add_report(toys.report(number, label, 0.99))
        outbox.commit()
        sightings = [each.payload for each in outbox.oldest(9) if each.topic.endswith("sighting")]
    assert [json.loads(each)["scientific_name"] for each in sightings] == ["Parus major"]
    assert {each["station"] for each in reports(data)} == {"garden"}
    with reading(data) as db:
        (station,) = stations.every(db)
        assert counts.first_day(db, station, species.find(db, "Turdus merula")) == "2027-01-15"
        assert UnknownEffort(db, station).on(date(2027, 1, 15), 0) is None
        assert sites.place(db, "garden")[:2] == (46.5, 5.9)


def test_history_joins_the_folder_s_station_and_a_fleet_s_must_be_named(database, data, bring):
    birdnet_pi(database, HISTORY[:1])
    with Store(data) as store, store.transaction() as db:
        stations.find_or_add(db, "garden")
    assert "into the station garden" in bring().stdout
    assert "Imported 1 detections" in bring("--station", "pond").stdout
    assert "--station whose history it is: garden, pond" in bring(status=2).stderr
    with Store(data):
        assert "another Songpost is using" in bring(status=1).stderr


def test_a_name_that_no_model_knew_comes_with_the_first_that_does(database, data, bring):
    newer_birdnet_go(database, [Heard("2025-07-01 05:00:00", "Hyla arborea")])
    bring("--station", "garden")
    with Store(data) as store:
        outbox = Outbox(store)
        outbox.add_report(toys.report(0, Label(scientific_name="Hyla arborea", common_name="Frog")))
        outbox.commit()
    with reading(data) as db:
        assert [label.common_name for label in species.labels(db).values()] == ["Frog"]


@pytest.mark.parametrize("make", FORMATS[1:])
def test_reviews_come_along_and_one_given_here_stands(make, database, data, bring):
    reviews = ["correct", "false_positive", None, None]
    make(database, [Heard(f"2025-07-01 05:00:0{n}", review=each) for n, each in enumerate(reviews)])
    assert "2 reviews" in bring("--station", "garden").stdout
    with Store(data) as store, store.transaction() as db:
        station = stations.find(db, "garden")
        assert counts.species_ever(db, station)[0]["detections"] == 3
        (last,) = db.execute("SELECT id FROM reports ORDER BY time_s DESC").fetchone()
        verdicts.set_verdict(db, station, last, "Turdus merula", "rejected", None)
    table = "note_reviews" if make is older_birdnet_go else "detection_reviews"
    with closing(sqlite3.connect(database)) as db, db:
        db.execute(f"INSERT INTO {table} VALUES (NULL, 3, 'correct'), (NULL, 4, 'correct')")
    bring()
    found = [each["detections"][0]["verdict"] for each in reports(data, "--as-published")]
    assert found == ["confirmed", "rejected", "confirmed", "rejected"]
    assert len(reports(data)) == 2


def test_a_wrong_zone_is_mended_only_by_replacing(database, data, bring):
    birdnet_pi(database, HISTORY[:3])
    bring(zone="UTC")
    assert "--replace" in bring(status=2).stderr
    bring("--replace")
    bring(zone="Europe/Berlin")
    assert heard(data) == expected(HISTORY[:3])
    with reading(data) as db:
        assert stations.every(db)[0].zone.key.startswith("Europe/")


def test_rows_that_are_no_detection_are_counted_and_the_rest_kept(database, data, bring):
    when = "2025-07-01 05:00:00"
    odd = [Heard("2025-02-30 05:00:00"), Heard(when, None), Heard(when, confidence=None)]
    odd += [Heard(when, confidence=80), Heard("Date       Time"), Heard(when, confidence=np.inf)]
    sounds = [Heard(when, "Human vocal"), Heard(when, "Dog"), Heard(when, "Power_tools")]
    sounds += [Heard(when, name) for name in ("Wind", "Bird", "Car_passing_by", "Acoustic_guitar")]
    untidy = [
        Heard(when, " turdus  merula ", "0,8"),
        Heard("2025-07-01 5:00:01", "Parus major_Tit"),
    ]
    birdnet_pi(database, odd + sounds + untidy)
    done = bring()
    assert heard(data) == expected([Heard(when), Heard("2025-07-01 05:00:01", "Parus major")])
    assert "left out 6 rows that lack" in done.stderr
    assert "left out 7 rows of sounds" in done.stderr


@pytest.mark.parametrize("fault", ["missing", "text", "other", "cut", "damaged"])
def test_a_file_that_cannot_be_imported_gets_one_line_and_adds_nothing(
    fault, database, data, bring
):
    birdnet_pi(database, [Heard(f"2025-07-01 05:{n // 60:02}:{n % 60:02}") for n in range(900)])
    whole = database.read_bytes()
    database.unlink()
    if fault == "other":
        with closing(sqlite3.connect(database)) as db:
            db.execute("CREATE TABLE detections (plate)")
    elif fault != "missing":
        broken = {
            "text": b"Date;Time",
            "cut": whole[:20_000],
            "damaged": whole[:-8192] + bytes(8192),
        }
        database.write_bytes(broken[fault])
    (line,) = bring(status=1 if fault in ("cut", "damaged") else 2).stderr.splitlines()
    assert str(database) in line
    assert (
        "Imported 1 detections"
        in bring(source=birdnet_pi(data.with_name("b.db"), HISTORY[:1])).stdout
    )
    assert len(reports(data)) == 1


def test_ctrl_c_in_the_middle_stores_nothing(database, data, bring, monkeypatch):
    birdnet_pi(database, HISTORY)
    with monkeypatch.context() as patch:
        patch.setattr(importing, "_report_id", lambda _: signal.raise_signal(signal.SIGINT))
        bring(status=130)
    assert "Imported 9 detections" in bring().stdout


def test_without_a_zone_nothing_is_guessed(database, data):
    done = songpost("import", birdnet_pi(database, HISTORY), "--data-dir", data, status=2)
    assert "--timezone" in done.stderr


@pytest.fixture
def with_log(database):
    """An open database whose rows are all still in its write-ahead log."""
    with closing(sqlite3.connect(birdnet_pi(database, []))) as db:
        db.execute("PRAGMA journal_mode = WAL")
        add_pi_rows(db, HISTORY)
        yield database


def test_a_live_database_is_read_with_its_log_and_left_untouched(with_log, data, bring):
    before = contents(with_log.parent)
    bring()
    assert heard(data) == expected(HISTORY)
    assert contents(with_log.parent) == before


def test_a_read_only_card_is_read_with_its_log(with_log, tmp_path, data, bring):
    root()
    card = tmp_path / "card"
    card.mkdir()
    subprocess.run([program("mount"), "-t", "tmpfs", "tmpfs", card], check=True)
    try:
        for name in ("birds.db", "birds.db-wal"):
            shutil.copy(with_log.with_name(name), card)
        subprocess.run([program("mount"), "-o", "remount,ro", card], check=True)
        assert not os.access(card, os.W_OK)
        bring(source=card / "birds.db")
    finally:
        subprocess.run([program("umount"), card], check=True)
    assert heard(data) == expected(HISTORY)


def write_clip(path, seconds=1.0):
    path.parent.mkdir(parents=True, exist_ok=True)
    wave = synthetic_song()[: round(seconds * 48_000)]
    if path.suffix == ".mp3":
        soundfile.write(path, wave, 48_000)
    else:
        write(path, wave)


def test_birdnet_pi_s_clips_are_found_beside_it_though_a_copy_changed_their_colons(
    tmp_path, data, bring
):
    names = [f"Amsel-80-2025-07-01-birdnet-05:00:0{n}.mp3" for n in range(4)]
    rows = [Heard(f"2025-07-01 05:00:0{n}", clip=name) for n, name in enumerate(names)]
    database = birdnet_pi(tmp_path / "pi/BirdNET-Pi/scripts/birds.db", rows)
    folder = tmp_path / "pi/BirdSongs/Extracted/By_Date/2025-07-01/Amsel"
    write_clip(folder / names[0], 3)
    write_clip(folder / names[1].replace(":", "_"), 2)
    (folder / names[2]).write_text("not audio")
    before = contents(tmp_path / "pi")
    done = bring(source=database)
    assert "Imported 2 clips" in done.stdout
    assert "1 clips that the database names are no longer" in done.stdout
    assert "1 clips cannot be read" in done.stderr
    assert "Imported 0 clips" in bring(source=database).stdout
    assert [round(soundfile.info(path).duration) for path in clips(data).values()] == [3, 2]
    with reading(data) as db:  # so that its spectrogram marks all of it
        assert interval_s(db, reports(data)[0]["id"]) > 3
    assert contents(tmp_path / "pi") == before


def test_clips_fill_only_the_quota_best_first_and_none_comes_from_elsewhere(
    tmp_path, database, data, bring
):
    confidences = [0.7, 0.99, 0.7, 0.7]
    rows = [
        Heard(f"2025-07-01 05:00:0{n}", confidence=each, clip=f"2025/07/{n}.wav")
        for n, each in enumerate(confidences)
    ]
    for row in rows:
        write_clip(tmp_path / "moved" / row.clip)
    write_clip(tmp_path / "private.wav")
    newer_birdnet_go(database, [*rows, Heard("2025-07-02 05:00:00", clip="../private.wav")])
    assert "none of its clips was found" in bring().stderr
    config = tmp_path / "settings.yaml"
    config.write_text("clips: {quota_mb: 0.107, keep_speech: true}")
    assert "3 clips had no room" in bring("--clips", tmp_path / "moved", "--config", config).stderr
    assert list(clips(data)) == ["2025-07-01T03:00:01.000Z"]
    config.write_text("clips: {keep_speech: true}")
    bring("--clips", tmp_path / "moved", "--config", config)
    assert len(clips(data)) == 4
    bring("--replace")
    assert not list(data.glob("clips/*/*"))


def test_a_clip_with_a_voice_is_withheld_and_its_bird_kept(database, data, bring, monkeypatch):
    monkeypatch.setattr(SpeechCheck, "score", lambda _, clip, span: float(clip.duration_s > 1))
    rows = [Heard(f"2025-07-01 05:00:0{n}", clip=f"clips/2025/07/{n}.wav") for n in (1, 2)]
    older_birdnet_go(database, rows)
    for seconds, row in enumerate(rows, 1):
        write_clip(database.parent / row.clip, seconds)
    assert "1 clips were withheld" in bring().stderr
    assert list(clips(data)) == ["2025-07-01T03:00:01.000Z"]
    assert heard(data) == expected(rows)


def test_birdnet_go_s_own_folder_is_refused_as_the_data_folder(data, bring):
    database = older_birdnet_go(data / "birdnet.db", HISTORY)
    (data / "clips").mkdir()
    assert "outside --data-dir" in bring(source=database, status=2).stderr
    assert sorted(path.name for path in data.iterdir()) == ["birdnet.db", "clips"]
