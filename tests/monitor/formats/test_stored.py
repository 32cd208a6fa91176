"""A survey's summaries and lists of detections, and the flags that choose them."""

import json
import sqlite3
from contextlib import closing
from importlib.metadata import version
from zoneinfo import ZoneInfo

import pytest

from monitor.messages import Detection
from monitor.store import batches, effort, imported, ingest, sites, stations
from monitor.store.database import Store
from tests.monitor.formats.surveys import (
    BLACKBIRD,
    MARSH,
    OAK,
    OWL,
    TIT,
    add_analysis,
    add_site,
    cells,
    judge,
    listen,
    local_s,
    records,
    table,
)
from tests.toys import LABELS, MAY_DAY_S, report, summary


def rows(data, *arguments):
    return table(records(data, "--format", "csv", *arguments).stdout)


def days(data, *arguments):
    found = rows(data, "--summary", "day", *arguments)
    return cells(found, "site", "date", "scientific_name", "detections", "listened_s")


def test_a_day_has_zeros_only_where_its_site_is_known_to_have_listened(survey):
    assert days(survey) == [
        (MARSH, "2027-05-01", TIT, "1", "45.0"),
        (MARSH, "2027-05-01", BLACKBIRD, "0", "45.0"),
        (MARSH, "2027-05-04", BLACKBIRD, "1", ""),
        (OAK, "2027-05-01", TIT, "0", "120.0"),
        (OAK, "2027-05-01", BLACKBIRD, "2", "120.0"),
        (OAK, "2027-05-02", TIT, "0", "60.0"),
        (OAK, "2027-05-02", BLACKBIRD, "0", "60.0"),
        (OAK, "2027-05-05", TIT, "0", "60.0"),
        (OAK, "2027-05-05", BLACKBIRD, "0", "60.0"),
    ]


def test_a_survey_without_birds_still_shows_its_listening(survey, tmp_path):
    (tmp_path / "none.csv").write_text("scientific_name,threshold\n")
    found = days(survey, "--min-confidence", "1", "--thresholds", tmp_path / "none.csv")
    assert found[0] == (MARSH, "2027-05-01", "", "0", "45.0")


def test_the_day_on_which_clocks_go_back_has_25_hours(survey):
    with Store(survey) as store, store.transaction() as db:
        for hour in range(26):
            effort.add_summary(
                db, summary(local_s("oak", "10-31T00:30") + 3600 * hour, station="oak")
            )
    found = days(survey, "--since", "2027-10-01")
    assert [(day[1], day[4]) for day in found[::2]] == [
        ("2027-10-31", "1500.0"),
        ("2027-11-01", "60.0"),
    ]


def test_dates_are_read_in_each_sites_own_zone(survey):
    one_day = ("--since", "2027-05-01", "--until", "2027-05-01")
    assert days(survey, *one_day) == [day for day in days(survey) if day[1] == "2027-05-01"]
    assert len(rows(survey, *one_day)) == len(records(survey, *one_day).stdout.splitlines()) == 3


def test_one_site_keeps_its_zeros_for_species_found_elsewhere(survey):
    assert days(survey, "--site", OAK) == days(survey)[3:]
    assert "Oak Wood" in records(survey, "--site", "Oak Wod", status=2).stderr


def test_a_stations_sources_may_be_at_sites_in_other_zones(tmp_path):
    with Store(tmp_path / "data") as store, store.transaction() as db:
        ingest.set_zone(db, "garden", ZoneInfo("UTC"))
        garden = stations.find(db, "garden")
        sites.add_source(db, garden, "mic", "garden", garden.zone)
        sites.add_source(db, garden, "stream", "Pond", ZoneInfo("America/Lima"))
        for number, source in enumerate(("mic", "stream")):
            effort.add_summary(db, summary(MAY_DAY_S, id=source, source=source))
            ingest.add_report(db, report(number, source=source), 0)
    assert days(store.folder) == [
        ("Pond", "2027-04-30", BLACKBIRD, "1", "60.0"),
        ("garden", "2027-05-01", BLACKBIRD, "1", "60.0"),
    ]
    assert cells(rows(store.folder, "--since", "2027-05-01"), "Site") == [("garden",)]
    assert cells(rows(store.folder, "--site", "Pond"), "Source", "Site") == [("stream", "Pond")]
    made = cells(rows(store.folder, "--summary", "day"), "model", "threshold")
    assert set(made) == {("toy", "as reported")}


def test_imported_history_has_unknown_effort_even_where_songpost_listened_too(tmp_path):
    times_s = [MAY_DAY_S + 10, MAY_DAY_S + 86_400 + 10]
    with Store(tmp_path / "data") as store, store.transaction() as db:
        for number, time_s in enumerate(times_s):
            ingest.add_report(db, report(number, time_s=time_s, source="pi", model="BirdNET-Pi"), 0)
        spans = [(time_s, time_s) for time_s in times_s]
        imported.save(
            db, stations.find(db, "garden"), "pi", imported.ImportedSource(zone="UTC", spans=spans)
        )
        for day in (1, 2):
            effort.add_summary(db, summary(MAY_DAY_S + 86_400 * day))
    expected = [("1", ""), ("1", ""), ("0", "60.0")]
    for by in ("day", "hour"):
        assert cells(rows(store.folder, "--summary", by), "detections", "listened_s") == expected
    assert cells(rows(store.folder, "--format", "occupancy"), "y.1", "date.1") == [
        ("0", "2027-05-03")
    ]
    place = ("--latitude", "1", "--longitude", "2")
    records(store.folder, "--format", "camtrap-dp", "--output", tmp_path / "dp", *place)
    observations = table((tmp_path / "dp/observations.csv").read_text())
    assert {row["classifiedBy"] for row in observations} == {"BirdNET-Pi"}


def totals(data, *arguments):
    """Detections by site and species, on which every table must agree."""

    def summed(found, site, name, detections=None):
        sums = {}
        for row in found:
            if count := int(row[detections]) if detections else 1:
                sums[row[site], row[name]] = sums.get((row[site], row[name]), 0) + count
        return sums

    listed = summed(rows(data, *arguments), "Site", "Scientific name")
    raven = table(records(data, "--format", "raven", *arguments).stdout, "\t")
    assert summed(raven, "Site", "Scientific Name") == listed
    reports = map(json.loads, records(data, *arguments).stdout.splitlines())
    lines = [report | each for report in reports for each in report["detections"]]
    assert summed(lines, "site", "scientific_name") == listed
    for by in ("species", "hour", "day"):
        found = rows(data, "--summary", by, *arguments)
        assert summed(found, "site", "scientific_name", "detections") == listed
    return listed


def test_every_table_follows_the_thresholds_and_the_reviews(survey, tmp_path):
    at_first = {(OAK, BLACKBIRD): 2, (MARSH, BLACKBIRD): 1, (MARSH, TIT): 1}
    assert totals(survey) == at_first
    assert totals(survey, "--min-confidence", "0.25") == at_first | {(OAK, BLACKBIRD): 3}

    (survey / "thresholds.csv").write_text("Eurasian Blackbird,0.7\n")  # as Review writes one
    assert totals(survey) == at_first | {(OAK, BLACKBIRD): 1}
    (tmp_path / "own.csv").write_text("Great Tit,0.55\n")
    assert totals(survey, "--thresholds", tmp_path / "own.csv") == at_first | {(OAK, TIT): 1}

    judge(survey, "oak", 1, BLACKBIRD, "rejected")
    judge(survey, "oak", 2, BLACKBIRD, "unsure")
    judge(survey, "oak", 3, BLACKBIRD, "relabelled", OWL)
    judge(survey, "oak", 4, TIT, "confirmed")
    judge(survey, "marsh", 5, TIT, "no_bird")
    assert totals(survey) == {(OAK, "Strix aluco"): 1, (OAK, TIT): 1, (MARSH, BLACKBIRD): 1}


def test_a_threshold_under_the_kept_scores_is_not_claimed(survey):
    done = records(survey, "--format", "csv", "--min-confidence", "0.01")
    assert "kept no score under 0.1" in done.stderr
    assert {row["Threshold"] for row in table(done.stdout)} == {"0.1", "0.7"}
    assert len(rows(survey, "--as-published")) == 7


def test_each_table_says_what_made_it(survey, tmp_path):
    now = version("songpost")
    made = {(TIT, "toy", "0.7", now), (BLACKBIRD, "toy", "0.5", now)}
    columns = ("Model", "Threshold", "Songpost version")
    assert set(cells(rows(survey), "Scientific name", *columns)) == made
    raven = table(records(survey, "--format", "raven").stdout, "\t")
    assert set(cells(raven, "Scientific Name", *columns)) == made
    for flags in ("--summary species", "--summary hour", "--summary day", "--format occupancy"):
        found = [row for row in rows(survey, *flags.split()) if row["scientific_name"]]
        assert (
            set(cells(found, "scientific_name", "model", "threshold", "songpost_version")) == made
        )
    line = json.loads(records(survey).stdout.splitlines()[0])
    assert (line["songpost_version"], line["detections"][0]["threshold"]) == (now, 0.7)
    sentence = f"Songpost {now} (analysed by 0.0.1); model toy; threshold 0.5, but {TIT} 0.7"
    assert sentence in records(survey, "--format", "audacity").stderr
    records(survey, "--format", "table", "--output", tmp_path / "list.txt")
    assert (tmp_path / "list.txt").read_text().endswith(f"{sentence}\n")


def test_two_models_are_never_mixed(survey):
    before = days(survey)
    with Store(survey) as store, store.transaction() as db:
        add_site(db, "oak@other")
        add_analysis(db, "toy@1f", "oak@other")
        listen(db, "oak@other", "05-01T06:00")
        time_s = local_s("oak", "05-01T06:00:05")
        ingest.add_report(db, report(20, OWL, 0.9, time_s, station="oak@other", model="other"), 0)
    assert days(survey) == [(OAK, "2027-05-01", "Strix aluco", "1", "60.0")]
    assert cells(rows(survey, "--model", "models/toy@1f"), "Model") == [("toy@1f",)]
    assert "--model" in records(survey).stderr
    assert days(survey, "--model", "toy") == before
    assert "it has toy@1f, toy" in records(survey, "--model", "third", status=2).stderr


FILES = ["a,b.wav", 'say "x".wav', "=1+1.wav", "C:\\cards\\", "é\n.wav", None]


@pytest.mark.parametrize("batch", [1, 1000])
def test_the_csv_has_the_cells_of_the_raven_table_whatever_the_names(tmp_path, monkeypatch, batch):
    monkeypatch.setattr(batches, "BATCH", batch)
    both = [
        Detection(**dict(LABELS[1]), confidence=1),
        Detection(**dict(LABELS[0]), confidence=0.0503),
    ]
    with Store(tmp_path / "data") as store, store.transaction() as db:
        ingest.add_report(db, report(0, start=None, assumed_start=report(0).start), 0)
        for number, file in enumerate(FILES, 1):
            time_s = MAY_DAY_S + 1 + number // 3
            each = report(number, time_s=time_s, file=file, offset_s=number / 3, detections=both)
            ingest.add_report(db, each, 0)
    found = rows(store.folder)
    raven = table(records(store.folder, "--format", "raven").stdout, "\t")
    shared = [column for column in found[0] if column in raven[0]]
    assert len(shared) == 10
    assert cells(found, *shared) == cells(raven, *shared)
    assert [row["File"] for row in found[1::2]] == [
        "a,b.wav",
        'say "x".wav',
        "'=1+1.wav",
        "C:\\cards\\",
        "é .wav",
        "",
    ]
    assert cells(found[1:2], "Start (s)", "End (s)") == [("0.333333", "5.333333")]


def test_a_survey_gives_the_same_csv_in_many_batches(survey, monkeypatch):
    whole = rows(survey, "--as-published")
    monkeypatch.setattr(batches, "BATCH", 1)
    assert rows(survey, "--as-published") == whole
    with closing(sqlite3.connect(survey / "songpost.db")) as db, db:
        db.execute("UPDATE reports SET body = replace(body, 'offset_s', 'offset_x') WHERE seq = 6")
    assert "damaged" in records(survey, "--format", "csv", status=1).stderr


def test_raven_names_a_recording_where_it_was_last_found(survey):
    with Store(survey) as store, store.transaction() as db:
        db.execute(
            """INSERT INTO recordings (id, key, site, source, channels, stated_start, start_s,
                   is_start_assumed, path, noted_s, first_audio, checksums, sound_s, duration_s)
               VALUES (1, 'k', 1, 'mic', '', '', 0, 0, ?, 0, '', '', 0, 0)""",
            (b"/moved/oak/a.wav",),
        )
        db.execute("UPDATE reports SET recording = 1")
    raven = table(records(survey, "--format", "raven").stdout, "\t")
    assert {row["Begin Path"] for row in raven} == {"/moved/oak/a.wav"}


@pytest.mark.parametrize(
    ("damage", "flags"),
    [
        ("detections SET counted = 99", "--format csv"),
        ("reports SET body = substr(body, 1, length(body) - 9)", "--format csv"),
        ("detections SET counted = 99", "--summary day"),
        ("detections SET counted = 99", "--summary species"),
        ("detections SET time_s = 1e300", "--format camtrap-dp"),
        ("summaries SET time_s = 1e300", "--format occupancy"),
        ("summaries SET time_s = 'x'", "--format camtrap-dp"),
        ("reports SET body = json_remove(body, '$.duration_s')", "--format camtrap-dp"),
        ("reports SET body = json_remove(body, '$.detections')", "--format camtrap-dp"),
        ("reports SET body = replace(body, 'Parus', 'Pxrus')", "--format camtrap-dp"),
    ],
)
def test_a_garbled_row_is_one_line(survey, tmp_path, damage, flags):
    with closing(sqlite3.connect(survey / "songpost.db")) as db, db:
        db.execute(f"UPDATE {damage} WHERE station = 2")
    (line,) = records(
        survey, *flags.split(), "--output", tmp_path / "out", status=1
    ).stderr.splitlines()
    assert "songpost.db is damaged" in line
