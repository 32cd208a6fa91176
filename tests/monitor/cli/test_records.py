"""`songpost records`"""

import csv
import io
import json
import re
from zoneinfo import ZoneInfo

import pytest

from monitor.store import effort, ingest, records, stations
from monitor.store.clips import clip_path
from monitor.store.database import Store, reader
from tests.support import songpost, write
from tests.toys import LABELS, MAY_DAY_S, hum, report, summary

FORMULA = LABELS[1].model_copy(update={"common_name": "=HYPERLINK(1)"})


@pytest.fixture
def data(tmp_path):
    with Store(tmp_path / "data") as store, store.transaction() as db:
        ingest.set_zone(db, "garden", ZoneInfo("Europe/Paris"))
        for each in (
            report(1),
            report(2, FORMULA),
            report(3, time_s=MAY_DAY_S + 23 * 3600),
            report(4, replay=True),
        ):
            ingest.add_report(db, each, 0)
        for each in (summary(MAY_DAY_S), summary(MAY_DAY_S + 3600, dead_s=15)):
            effort.add_summary(db, each)
        db.execute("INSERT INTO clips VALUES (1, 1)")
        write(clip_path(store.folder, report(1).id), hum(0.5), 8000)
    return tmp_path / "data"


def rows(data, *arguments):
    return list(
        csv.DictReader(
            io.StringIO(
                songpost("records", "--data-dir", data, "--format", "csv", *arguments).stdout
            )
        )
    )


def test_history_comes_back_as_it_was_published_without_replays(data):
    lines = songpost("records", "--data-dir", data).stdout.splitlines()
    assert lines[:2] == [report(1).model_dump_json(), report(2, FORMULA).model_dump_json()]
    assert [
        (row["Common name"], row["Time"][11:19]) for row in rows(data, "--until", "2027-05-01")
    ] == [("Eurasian Blackbird", "00:00:05"), ("'=HYPERLINK(1)", "00:00:10")]
    assert len(lines) == 3
    assert len(rows(data, "--since", "2027-05-02")) == len(rows(data, "--replays")) == 1


def test_pages_neither_skip_nor_repeat_reports_of_one_instant(data, monkeypatch):
    with Store(data) as store, store.transaction() as db:
        for number in range(10, 17):
            ingest.add_report(db, report(number, time_s=MAY_DAY_S + 7), 0)
    monkeypatch.setattr(records, "PAGE", 2)
    db = reader(data)
    assert [
        int(json.loads(body)["id"], 16) for body in records.Records(db, stations.every(db)).bodies()
    ] == [1, *range(10, 17), 2, 3]


def test_an_hour_without_birds_shows_its_listening(data):
    hours = [
        (row["hour"], row["listened_s"], row["detections"])
        for row in rows(data, "--summary", "hour")
    ]
    assert hours[1:3] == [
        ("2027-05-01T02:00+02:00", "60.0", "1"),
        ("2027-05-01T03:00+02:00", "45.0", "0"),
    ]
    assert [row["detections"] for row in rows(data, "--summary", "species")] == ["2", "1"]


def test_a_camtrap_package_has_its_required_fields_and_sound_references(data, tmp_path):
    arguments = (
        "records",
        "--data-dir",
        data,
        "--format",
        "camtrap-dp",
        "--output",
        tmp_path / "dp",
    )
    assert "--latitude" in songpost(*arguments, status=2).stderr
    songpost(*arguments, "--latitude", "46.7", "--longitude", "-5.9")
    package = json.loads((tmp_path / "dp/datapackage.json").read_text())
    (deployment,), (medium,), observations = (
        list(csv.DictReader((tmp_path / "dp" / each["path"]).read_text().splitlines()))
        for each in package["resources"]
    )
    assert (deployment["longitude"], deployment["deploymentStart"]) == (
        "-5.9",
        "2027-05-01T00:00:00Z",
    )
    assert (tmp_path / "dp" / medium["filePath"]).is_file()
    assert [each["mediaID"] for each in observations] == [medium["mediaID"], "", ""]
    for each in observations:
        assert (each["deploymentID"], each["observationType"], each["classificationMethod"]) == (
            deployment["deploymentID"],
            "animal",
            "machine",
        )
        assert re.fullmatch(r"[\d-]{10}T[\d:]{8}Z", each["eventEnd"])
        assert (
            deployment["deploymentStart"]
            <= each["eventStart"]
            < each["eventEnd"]
            <= deployment["deploymentEnd"]
        )
    assert [each["scientificName"] for each in package["taxonomic"]] == [
        "Parus major",
        "Turdus merula",
    ]


def test_a_folder_without_records_says_so(tmp_path):
    assert "--data-dir" in songpost("records", "--data-dir", tmp_path, status=1).stderr
