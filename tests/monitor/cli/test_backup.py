"""`songpost backup` and `songpost restore`."""

import json
import random
import shutil
import sqlite3
import tarfile
import threading
import time
import zipfile
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from monitor.common.files import scratch_folder
from monitor.formats import backup_file
from monitor.models.bundle import Bundle, installed_folder
from monitor.settings import Settings
from monitor.station.files_in_use import note_files_in_use
from monitor.store import clips, ingest
from monitor.store.database import Store, reading
from monitor.store.integrity import check_version
from tests import toys
from tests.monitor.station.post import Post
from tests.monitor.station.watch import Watch, wav
from tests.support import ROOT, songpost, until
from tests.support.web_service import Phone

THRESHOLDS = "scientific_name,threshold\nTurdus merula,0.8\n"


def add_report(store, number):
    """With a clip, whose row comes before its file, as in a station."""
    report = toys.report(number)
    with store.transaction() as db:
        ingest.add_report(db, report, 0)
        clips.add(db, report.id, 32)
    path = clips.clip_path(store.folder, report.id)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".partial").write_text(report.id)
    path.with_suffix(".partial").rename(path)


@pytest.fixture
def live(tmp_path):
    """A store that stays open, so that its rows are only in its log."""
    with Store(tmp_path / "data") as store:
        for number in range(3):
            add_report(store, number)
        (store.folder / "thresholds.csv").write_text(THRESHOLDS)
        yield store


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "backup.zip"


@pytest.fixture
def back_up(tmp_path, archive):
    def run(*flags, output=archive, **options):
        return songpost(
            "backup", "--data-dir", tmp_path / "data", "--output", output, *flags, **options
        )

    return run


@pytest.fixture
def new(tmp_path):
    return tmp_path / "new" / "station"


@pytest.fixture
def restore(archive, new):
    return lambda **options: songpost("restore", archive, "--data-dir", new, **options)


def names_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def dump(folder):
    with reading(folder) as db:
        return list(db.iterdump())


def test_a_restored_folder_has_all_that_the_station_had(live, archive, new, back_up, restore):
    with live.transaction() as db:
        db.execute("CREATE TABLE of_a_later_feature AS SELECT 7 AS value")
    (live.folder / "embeddings").mkdir()
    (live.folder / "embeddings/1.f16").write_bytes(bytes(range(256)))
    with closing(sqlite3.connect(live.folder / "embeddings/index.db")) as other:
        other.executescript("PRAGMA journal_mode = WAL; CREATE TABLE rows AS SELECT 8")
        assert "3 detections and 3 clips" in back_up().stdout
    assert archive.stat().st_mode & 0o077 == 0
    restore()
    assert [line for line in dump(new) if "'restored'" not in line] == dump(live.folder)
    for name in names_in(live.folder):
        if not name.startswith(("songpost.db", "lock")) and not name.endswith(".db"):
            assert (new / name).read_bytes() == (live.folder / name).read_bytes()
    with closing(sqlite3.connect(new / "embeddings/index.db")) as other:
        assert other.execute("SELECT * FROM rows").fetchall() == [(8,)]


def test_a_backup_under_load_holds_one_moment(live, archive, tmp_path, back_up):
    is_done = threading.Event()
    written = []

    def keep_writing():
        for number in count(3):
            add_report(live, number)
            with live.transaction() as db:
                clips.remove_least_valued(db, live.folder, clips.total_bytes(db) - 20 * 32)
                if number % 7 == 0:
                    db.execute("UPDATE reports SET body = body")  # so that the log is often reused
            written.append(number)
            if is_done.is_set():
                return

    writer = threading.Thread(target=keep_writing)
    writer.start()
    try:
        until(lambda: len(written) > 25)
        stored_before = written[-1] + 1
        back_up(own_process=True)
    finally:
        is_done.set()
        writer.join()
    songpost("restore", archive, "--data-dir", tmp_path / "new")
    with reading(tmp_path / "new") as db:
        ids = [int(each, 16) for (each,) in db.execute("SELECT id FROM reports ORDER BY seq")]
        totals = db.execute(
            "SELECT (SELECT count(*) FROM detections), sum(count) FROM days"
        ).fetchone()
        kept = {each for (each,) in db.execute("SELECT id FROM clips JOIN reports ON seq = report")}
    assert stored_before <= len(ids) <= written[-1]
    assert ids == list(range(len(ids)))
    assert totals == (len(ids), len(ids))
    assert kept == {path.read_text() for path in tmp_path.glob("new/clips/*/*")}
    assert kept


def test_secrets_and_what_can_be_had_again_are_left_out(
    live, archive, back_up, tmp_path, monkeypatch
):
    secret = ["songpost.yaml", "secrets.env", "bw", "key.pem", "tokens.csv", "broker.csv"]
    secret += [".config/songpost/songpost.yaml", "secrets/site.json"]
    for name in secret:
        (live.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (live.folder / name).write_text("hunter2")
    for name in ("songpost.schema-1.db", "x.1-2.partial", "card.wav"):
        (live.folder / name).write_bytes(bytes(9))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    installed_folder().mkdir(parents=True)
    toys.bundle(installed_folder() / "birdnet-2.4")
    config = tmp_path / "settings.yaml"
    config.write_text(
        "model: birdnet-2.4\nsources: [data/card.wav]\n"
        "mqtt: {url: 'mqtt://me:hunter2@localhost', password_file: data/broker.csv}"
    )
    back_up("--config", config, output=live.folder / "yesterday.zip")
    assert (
        "left out, as possible secrets or recordings: broker.csv"
        in back_up("--config", config).stderr
    )
    with zipfile.ZipFile(archive) as file:
        others = {name for name in file.namelist() if not name.startswith("clips/")}
        assert not any(b"hunter2" in file.read(name) for name in file.namelist())
    assert others == {backup_file.MANIFEST, "songpost.db", "thresholds.csv"}


def test_the_model_and_lists_that_the_station_ran_with_come_along(
    live, tmp_path, new, back_up, restore
):
    taught = toys.bundle(tmp_path / "frogs")
    (tmp_path / "frogs/token").write_text("hunter2")
    (tmp_path / "list.txt").write_text("Turdus merula")
    note_files_in_use(Settings(model=taught, species_list=tmp_path / "list.txt"), live)
    back_up()
    said = restore().stdout
    assert f"model: {new}/models/frogs" in said
    assert f"species_list: {new}/lists/list.txt" in said
    assert Bundle.load(new / "models/frogs").manifest == Bundle.load(Path(taught)).manifest
    assert not (new / "models/frogs/token").exists()
    shutil.rmtree(taught)
    songpost("backup", "--data-dir", new, "--output", tmp_path / "again.zip")
    with zipfile.ZipFile(tmp_path / "again.zip") as file:
        assert {"models/frogs/only.onnx", "lists/list.txt"} <= set(file.namelist())


def test_only_an_earlier_backup_is_replaced(live, tmp_path, archive, back_up):
    back_up()
    add_report(live, 3)
    assert "4 detections" in back_up().stdout
    (tmp_path / "notes.txt").write_text("mine")
    for output in ("notes.txt", "data/songpost.db", "data/clips/x.zip", "data", "unmounted/x.zip"):
        assert len(back_up(output=tmp_path / output, status=2).stderr.splitlines()) == 1
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["backup.zip", "data", "notes.txt"]


def test_a_damaged_store_does_not_replace_a_good_backup(live, archive, back_up):
    back_up()
    good = archive.read_bytes()
    live.close()
    with (live.folder / "songpost.db").open("r+b") as file:
        file.seek(8192)
        file.write(b"\xff" * 20_000)
    assert "is damaged" in back_up(status=1).stderr
    assert archive.read_bytes() == good


def test_a_folder_that_holds_data_is_refused_and_a_home_s_hidden_files_are_not(
    live, archive, new, back_up, restore
):
    back_up()
    new.mkdir(parents=True)
    (new / ".bashrc").write_text("mine")
    restore()
    before = {name: (new / name).read_bytes() for name in names_in(new)}
    assert "already holds data, such as songpost.db" in restore(status=2).stderr
    assert {name: (new / name).read_bytes() for name in names_in(new)} == before


def test_any_damage_to_the_file_is_found_and_leaves_nothing(live, archive, new, back_up, restore):
    back_up()
    whole = archive.read_bytes()
    places = [0, 11, len(whole) - 1, *random.Random(0).sample(range(len(whole)), 8)]
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for content in (*flipped, b"", whole[:55], whole[: len(whole) // 2], whole + b"\n"):
        archive.write_bytes(content)
        (line,) = restore(status=1).stderr.splitlines()
        assert "is damaged" in line
        assert not new.parent.exists()


def repack(archive, changes):
    """With a right checksum. A content of None leaves a file out."""
    with zipfile.ZipFile(archive) as file:
        members = {name: file.read(name) for name in file.namelist()} | changes
    with zipfile.ZipFile(archive, "w") as file:
        file.comment = bytes(backup_file.DIGEST_BYTES)
        for name, content in members.items():
            if content is not None:
                file.writestr(name, content)
    backup_file.seal(archive)


def changed_store(archive, script):
    with zipfile.ZipFile(archive) as file, closing(sqlite3.connect(":memory:")) as db:
        db.deserialize(file.read("songpost.db"))
        db.executescript(script)
        return {"songpost.db": db.serialize()}


def test_a_hostile_file_writes_nothing(live, tmp_path, archive, new, back_up, restore):
    back_up()
    whole = archive.read_bytes()
    names = ["../../../out", str(tmp_path / "out"), "clips/../../out", "..\\out", "C:out"]
    names += [".ssh/authorized_keys", "thresholds.csv/x", "songpost.db-wal", "lock/x", "x" * 300]
    faults = [{name: b"x"} for name in names]
    faults += [{"songpost.db": each} for each in (None, b"", b"x" * 9000)]
    faults += [{backup_file.MANIFEST: b"[]"}, changed_store(archive, "DROP TABLE summaries")]
    before = names_in(tmp_path)
    for changes in faults:
        archive.write_bytes(whole)
        repack(archive, changes)
        (line,) = restore(status=1).stderr.splitlines()
        assert "nothing was restored" in line
        assert names_in(tmp_path) == before
        assert not new.parent.exists()


def test_a_link_or_a_report_s_id_cannot_lead_outside(
    live, tmp_path, archive, new, back_up, restore
):
    back_up()
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    script = "UPDATE reports SET id = '../../mine' WHERE seq = 1"
    (tmp_path / "mine.flac").touch()
    repack(archive, {link: str(tmp_path)} | changed_store(archive, script))
    assert "2 clips" in restore().stdout
    assert not (new / "link").is_symlink()


def test_one_from_a_later_release_or_too_large_for_the_disk_is_refused(
    live, archive, back_up, restore, monkeypatch
):
    back_up()
    with monkeypatch.context() as patch:
        nearly_full = shutil.disk_usage(archive)._replace(free=1000)
        patch.setattr(shutil, "disk_usage", lambda _: nearly_full)
        assert "the disk does not have" in restore(status=1).stderr
    repack(archive, changed_store(archive, "PRAGMA user_version = 99"))
    assert f"{archive} was written by a newer Songpost" in restore(status=1).stderr
    repack(archive, {backup_file.MANIFEST: json.dumps({"format": 2})})
    assert f"{archive} was written by a newer Songpost" in restore(status=1).stderr


def test_a_failure_at_the_last_step_takes_everything_back(live, new, back_up, restore, monkeypatch):
    back_up()
    rename = Path.rename

    def fail_for_the_store(path, target):
        if target == new / "songpost.db":
            raise OSError(5, "Input/output error")
        return rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", fail_for_the_store)
        restore(status=1)
    assert names_in(new.parent) <= {"station/lock"}
    restore()


def test_what_a_killed_run_left_is_removed_and_what_a_living_one_uses_is_not(tmp_path):
    with scratch_folder(tmp_path) as in_use:
        left = shutil.copytree(in_use.parent, f"{in_use.parent}-killed")
        with scratch_folder(tmp_path):
            assert in_use.exists()
            assert not Path(left).exists()
    assert not list(tmp_path.iterdir())


def test_an_older_store_is_saved_as_it_is_and_migrated_by_the_restore(
    tmp_path, new, back_up, restore
):
    with tarfile.open(ROOT / "tests/system/released/0.1.0.tar.xz") as released:
        station = [each for each in released if "station" in Path(each.name).parts[:1]]
        released.extractall(tmp_path, station, filter="data")
    old = (tmp_path / "station").rename(tmp_path / "data")
    back_up()
    restore()
    assert (check_version(old), check_version(new)) == (1, 2)
    assert names_in(new / "clips") == names_in(old / "clips") != set()
    records = [songpost("records", "--data-dir", each).stdout for each in (old, new)]
    assert records[0] == records[1] != ""
    with closing(sqlite3.connect(new / "songpost.schema-1.db")) as kept:
        assert kept.execute("PRAGMA user_version").fetchone() == (1,)


def test_an_alert_that_went_out_after_the_backup_is_not_sent_again(
    tmp_path, new, back_up, restore, running
):
    phone = running(Phone())
    alerts = {"urls": [phone.url], "digest_at": "02:30"}
    with Store(tmp_path / "data") as store:
        post = Post(store, alerts=alerts)
        post.wait()
        post.hear()
        back_up()
        post.wait(3600)
    assert phone.titles == ["New: Eurasian Blackbird at garden", "The day at garden: 1 species"]
    assert "New: Eurasian Blackbird at garden" in restore().stderr
    with Store(new) as store:
        Post(store, clock=post.clock, alerts=alerts).wait()
    assert len(phone.titles) == 2


@pytest.mark.parametrize(("arrives", "alerts"), [("first", 0), ("between", 0), ("last", 1)])
def test_a_recording_raises_alerts_only_if_it_arrives_after_the_restore(
    tmp_path, new, back_up, restore, monkeypatch, toy, running, arrives, alerts
):
    def arrive():
        """A file's clock is coarser than the program's, so it is written until that has caught up."""
        now_s = time.time()
        until(lambda: watch.put("20270501_040000.wav", wav(0.95)).stat().st_ctime > now_s)

    watch = Watch(tmp_path, monkeypatch, model=toy)
    Store(tmp_path / "data").close()
    steps = [back_up, restore]
    steps.insert(["first", "between", "last"].index(arrives), arrive)
    for step in steps:
        step()
    watch.start(data_dir=new, alerts={"urls": [running(Phone()).url]})
    watch.settle()
    watch.stop()
    assert len(watch.reports()) == 1
    assert watch.rows("SELECT count(*) FROM deliveries") == [(alerts,)]
