"""`songpost records`"""

import csv
import io
import json
import re
from zoneinfo import ZoneInfo

import pytest

from monitor.messages import Report
from monitor.models.labels import Label
from monitor.store import effort, ingest, reports, stations, verdicts
from monitor.store.clips import clip_path
from monitor.store.database import Store, reader
from monitor.store.query import DetectionQuery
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
    published = [report(1).model_dump_json(), report(2, FORMULA).model_dump_json()]
    assert [Report.model_validate_json(line).model_dump_json() for line in lines[:2]] == published
    assert written(data, "jsonl", "--as-published").splitlines()[:2] == published
    assert [
        (row["Common name"], row["Time"][11:19]) for row in rows(data, "--until", "2027-05-01")
    ] == [("Eurasian Blackbird", "00:00:05"), ("'=HYPERLINK(1)", "00:00:10")]
    assert len(lines) == 3
    assert len(rows(data, "--since", "2027-05-02")) == len(rows(data, "--replays")) == 1


def test_pages_neither_skip_nor_repeat_reports_of_one_instant(data, monkeypatch):
    with Store(data) as store, store.transaction() as db:
        for number in range(10, 17):
            ingest.add_report(db, report(number, time_s=MAY_DAY_S + 7), 0)
    monkeypatch.setattr(reports, "PAGE", 2)
    db = reader(data)
    assert [
        int(json.loads(body)["id"], 16)
        for body in reports.bodies(db, DetectionQuery(stations.every(db)))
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


BLACKBIRD, TIT = (label.scientific_name for label in LABELS)
OWL = Label(scientific_name="Strix aluco", common_name="Tawny Owl")
PLACE = ("--latitude", "46.7", "--longitude", "-5.9")


def judge(data, number, name, verdict, relabel=None):
    with Store(data) as store, store.transaction() as db:
        station = stations.find_or_add(db, "garden")
        verdicts.set_verdict(db, station, report(number).id, name, verdict, relabel)


@pytest.fixture
def reviewed(tmp_path):
    """What is left: a confirmed blackbird at 0.4, an owl, and an unreviewed tit at 0.6."""
    both = [*report(3).detections, *report(3, LABELS[1], 0.6).detections]
    with Store(tmp_path / "reviewed") as store, store.transaction() as db:
        for each in (report(1), report(2, confidence=0.4), report(3, detections=both), report(4)):
            ingest.add_report(db, each, 0)
    judge(store.folder, 1, BLACKBIRD, "rejected")
    judge(store.folder, 2, BLACKBIRD, "confirmed")
    judge(store.folder, 3, BLACKBIRD, "rejected")
    judge(store.folder, 4, BLACKBIRD, "relabelled", OWL)
    return store.folder


def written(data, form, *arguments):
    return songpost("records", "--data-dir", data, "--format", form, *arguments).stdout


def table(text, delimiter=","):
    return list(csv.DictReader(io.StringIO(text), delimiter=delimiter))


def test_every_format_follows_reviews_and_gives_the_verdict(reviewed, tmp_path):
    left = [(BLACKBIRD, "confirmed"), (TIT, ""), ("Strix aluco", "relabelled")]
    assert [(row["Scientific name"], row["Verdict"]) for row in rows(reviewed)] == left
    assert [row["Model name"] for row in rows(reviewed)] == [BLACKBIRD, TIT, BLACKBIRD]
    raven = table(written(reviewed, "raven"), "\t")
    assert [(row["Scientific Name"], row["Verdict"]) for row in raven] == left
    assert [
        (each["scientific_name"], each.get("verdict", ""))
        for line in written(reviewed, "jsonl").splitlines()
        for each in json.loads(line)["detections"]
    ] == left
    for line, (name, verdict) in zip(written(reviewed, "table").splitlines(), left, strict=True):
        assert " ".join(line.split()).endswith(f"{name} {verdict}".strip())
    assert re.findall(r"\t([^\t]+)_", written(reviewed, "audacity")) == [name for name, _ in left]
    written(reviewed, "camtrap-dp", "--output", tmp_path / "dp", *PLACE)
    observations = table((tmp_path / "dp/observations.csv").read_text())
    assert [
        (row["scientificName"], row["observationTags"].removeprefix("verdict:"))
        for row in observations
    ] == left
    for by in ("species", "hour"):
        assert {
            row["scientific_name"]: (row["detections"], row["confirmed"])
            for row in rows(reviewed, "--summary", by)
        } == {BLACKBIRD: ("1", "1"), TIT: ("1", "0"), "Strix aluco": ("1", "1")}


def test_rejected_detections_are_listed_only_on_request_and_marked(reviewed):
    listed = rows(reviewed, "--as-published")
    assert [row["Scientific name"] for row in listed] == [*[BLACKBIRD] * 3, TIT, BLACKBIRD]
    assert [row["Verdict"][:3] for row in listed] == ["rej", "con", "rej", "", "rel"]
    songpost("records", "--data-dir", reviewed, "--as-published", "--format", "audacity", status=2)


def test_a_verdict_taken_back_restores_the_detection(reviewed):
    judge(reviewed, 1, BLACKBIRD, None)
    first = json.loads(written(reviewed, "jsonl").splitlines()[0])
    assert (first["id"], "verdict" in first["detections"][0]) == (report(1).id, False)


def test_thresholds_leave_out_only_what_no_reviewer_has_vouched_for(reviewed, tmp_path):
    def names(*arguments):
        listed = sorted(row["Scientific name"] for row in rows(reviewed, *arguments))
        summed = rows(reviewed, "--summary", "species", *arguments)
        assert sorted(row["scientific_name"] for row in summed) == listed
        return listed

    (tmp_path / "own.csv").write_text("Great Tit,0.6\n")
    assert names("--min-confidence", "0.95") == ["Strix aluco", BLACKBIRD]
    assert TIT in names("--min-confidence", "0.95", "--thresholds", tmp_path / "own.csv")


def test_a_package_written_again_drops_rejected_clips_and_keeps_what_was_filled_in(data, tmp_path):
    out = tmp_path / "dp"
    written(data, "camtrap-dp", "--output", out, *PLACE)
    descriptor = out / "datapackage.json"
    descriptor.write_text(descriptor.read_text().replace("Birds heard at", "Our survey of"))
    judge(data, 1, BLACKBIRD, "rejected")
    written(data, "camtrap-dp", "--output", out, *PLACE)
    assert list(out.rglob("*.flac")) == []
    assert "Our survey of" in descriptor.read_text()


def test_a_package_never_replaces_someones_own_table(data, tmp_path):
    (tmp_path / "observations.csv").write_text("mine")
    arguments = ("--format", "camtrap-dp", "--output", tmp_path, *PLACE)
    songpost("records", "--data-dir", data, *arguments, status=2)
    assert (tmp_path / "observations.csv").read_text() == "mine"


def test_no_spelling_of_the_store_or_the_settings_is_an_output(data, tmp_path):
    (tmp_path / "soft.csv").symlink_to(data / "songpost.db")
    (tmp_path / "hard.csv").hardlink_to(data / "songpost.db")
    (tmp_path / "own.yaml").write_text("station: garden\n")
    (data / "thresholds.csv").write_text("Great Tit,0.6\n")
    before = written(data, "csv")
    for name in (
        "data/songpost.db",
        "data/clips/../songpost.db-wal",
        "data/thresholds.csv",
        "soft.csv",
        "hard.csv",
        "own.yaml",
    ):
        arguments = ("--data-dir", data, "--config", tmp_path / "own.yaml", "--output", name)
        assert "choose another" in songpost("records", *arguments, cwd=tmp_path, status=2).stderr
    assert written(data, "csv") == before


def test_a_date_far_from_any_record_is_no_fault(data):
    assert len(rows(data, "--since", "0001-01-01", "--until", "9999-12-31")) == 3


def test_a_report_made_again_without_detections_is_in_no_table(data):
    with Store(data) as store, store.transaction() as db:
        emptied = report(1, detections=[])
        db.execute(
            "UPDATE reports SET body = ? WHERE id = ?", (emptied.model_dump_json(), emptied.id)
        )
    assert emptied.id not in written(data, "jsonl")
    assert "nocall" not in written(data, "raven")


@pytest.mark.parametrize("garbled", [b'"gated"?', b'"g\xffted":', b'"gaxed":'])
@pytest.mark.parametrize("form", ["csv", "raven", "jsonl", "camtrap-dp"])
def test_a_garbled_record_is_one_line_and_leaves_an_earlier_table(data, tmp_path, garbled, form):
    out = tmp_path / "out"
    arguments = ("records", "--data-dir", data, "--format", form, "--output", out, *PLACE)
    songpost(*arguments)

    def content():
        return {path: path.read_bytes() for path in (out, *out.rglob("*")) if path.is_file()}

    earlier = content()
    file = data / "songpost.db"
    file.write_bytes(file.read_bytes().replace(b'"gated":', garbled))
    (line,) = songpost(*arguments, status=1).stderr.splitlines()
    assert "songpost.db is damaged" in line
    assert content() == earlier


def test_a_threshold_that_matches_no_stored_species_is_named(data, tmp_path):
    (tmp_path / "own.csv").write_text("Kohlmeise,0.95\n")
    done = songpost("records", "--data-dir", data, "--thresholds", tmp_path / "own.csv")
    assert "lacks 1 of its species, such as 'Kohlmeise'" in done.stderr
