"""A survey as Camtrap DP, as a Darwin Core Archive, and for eBird."""

import csv
import io
import json
import re
import zipfile
from xml.etree import ElementTree

import jsonschema
import pytest

from monitor.models.labels import Label
from monitor.store.database import Store
from tests.monitor.formats.surveys import (
    BLACKBIRD,
    MARSH,
    OAK,
    OWL,
    TIT,
    cells,
    judge,
    records,
    table,
)
from tests.support.needs import shared

NOISE = Label(scientific_name="Car noise", common_name="Car noise")
ROUNDED = {(OAK, "46.71", "5.92"), (MARSH, "-36.86", "174.76")}
EXACT = {(OAK, "46.71234", "5.91876"), (MARSH, "-36.85551", "174.76449")}


def camtrap(survey, *arguments):
    out = survey.parent / "dp"
    records(survey, "--format", "camtrap-dp", "--output", out, *arguments)
    tables = {path.stem: table(path.read_text()) for path in out.glob("*.csv")}
    return tables, json.loads((out / "datapackage.json").read_text())


def places(tables):
    return set(cells(tables["deployments"], "locationName", "latitude", "longitude"))


def test_each_site_has_its_own_place_which_is_rounded_unless_asked(survey):
    tables, package = camtrap(survey, "--exact-coordinates")
    assert (places(tables), "coordinatePrecision" in package) == (EXACT, False)
    tables, package = camtrap(survey)
    assert (places(tables), package["coordinatePrecision"]) == (ROUNDED, 0.01)
    assert package["spatial"]["coordinates"] == [[5.92, 46.71], [174.76, -36.86]]
    assert f"model toy; threshold 0.5, but {TIT} 0.7" in package["songpost"]
    assert len(tables["observations"]) == 4


def test_one_place_is_never_given_to_several_sites(survey, tmp_path):
    place = ("--latitude", "50", "--longitude", "1")
    assert "2 sites" in records(survey, "--format", "camtrap-dp", *place, status=2).stderr
    assert places(camtrap(survey, "--site", OAK, *place)[0]) == {(OAK, "50.0", "1.0")}
    (tmp_path / "home.yaml").write_text("latitude: 50\nlongitude: 1\n")
    assert places(camtrap(survey, "--config", tmp_path / "home.yaml")[0]) == ROUNDED


@pytest.mark.parametrize("form", ["camtrap-dp", "dwc"])
def test_a_site_without_a_place_is_named_and_a_site_table_gives_it_one(survey, tmp_path, form):
    with Store(survey) as store, store.transaction() as db:
        db.execute("UPDATE sites SET latitude = NULL, longitude = NULL WHERE name = ?", (OAK,))
    flags = ("--format", form, "--output", tmp_path / "out")
    assert f"the place of {OAK}" in records(survey, *flags, status=2).stderr
    (tmp_path / "sites.csv").write_text(
        "site,latitude,longitude,folder\noak wood,46.712,5.919,/cards/1\n"
    )
    records(survey, *flags, "--sites", tmp_path / "sites.csv")
    assert places(camtrap(survey, "--sites", tmp_path / "sites.csv")[0]) == ROUNDED


def test_camtrap_dp_claims_no_more_than_is_known(survey):
    judge(survey, "oak", 1, BLACKBIRD, "unsure")
    judge(survey, "oak", 2, BLACKBIRD, "relabelled", NOISE)
    with Store(survey) as store, store.transaction() as db:
        db.execute("DELETE FROM summaries WHERE station = 2")
    tables, package = camtrap(survey)
    assert "unknown" in tables["deployments"][0]["deploymentComments"]
    found = cells(
        tables["observations"], "observationType", "scientificName", "classificationMethod"
    )
    assert found[1:3] == [("animal", BLACKBIRD, "machine"), ("unknown", "", "human")]
    assert [each["scientificName"] for each in package["taxonomic"]] == [TIT, BLACKBIRD]


def test_a_package_follows_the_standards_own_schemas(survey):
    def schema(name):
        return json.loads(shared(f"camtrap-dp/{name}.json").read_text())

    judge(survey, "oak", 1, BLACKBIRD, "confirmed")
    judge(survey, "oak", 2, BLACKBIRD, "relabelled", NOISE)
    tables, package = camtrap(survey)
    profile = json.dumps(schema("camtrap-dp-profile"))
    offline = re.sub(r'"\$ref": "http[^"]*"', '"type": "object"', profile)
    jsonschema.Draft4Validator(json.loads(offline)).validate(package)
    for name, rows in tables.items():
        fields = schema(f"{name}-table-schema")["fields"]
        for row in rows:
            assert list(row) == [field["name"] for field in fields]
            for field, cell in zip(fields, row.values(), strict=True):
                rules = dict(field.get("constraints", {}))
                if rules.pop("required", False) or cell:
                    value = float(cell) if field["type"] in ("number", "integer") else cell
                    jsonschema.validate(value, rules | {"minLength": 1})


def darwin_core(survey, *arguments):
    """Its events, its occurrences and its metadata, read as `meta.xml` describes them."""
    path = survey.parent / "dwc.zip"
    records(survey, "--format", "dwc", "--output", path, *arguments)
    with zipfile.ZipFile(path) as archive:
        meta = ElementTree.fromstring(archive.read("meta.xml"))
        tables = []
        for part in meta:
            _, *rows = csv.reader(
                io.StringIO(archive.read(part.findtext("{*}files/{*}location")).decode())
            )
            columns = {
                each.get("term").rpartition("/")[2]: int(each.get("index"))
                for each in part.findall("{*}field")
            }
            tables.append([{term: row[index] for term, index in columns.items()} for row in rows])
        return *tables, ElementTree.fromstring(archive.read(meta.get("metadata")))


def test_darwin_core_has_an_event_a_site_and_day_with_absences_only_where_it_listened(survey):
    judge(survey, "oak", 1, BLACKBIRD, "confirmed")
    judge(survey, "oak", 2, BLACKBIRD, "relabelled", NOISE)
    events, occurrences, metadata = darwin_core(survey)
    assert cells(events, "locationID", "eventDate", "sampleSizeValue") == [
        (MARSH, "2027-05-01", "45.0"),
        (MARSH, "2027-05-04", ""),
        (OAK, "2027-05-01", "120.0"),
        (OAK, "2027-05-02", "60.0"),
        (OAK, "2027-05-05", "60.0"),
    ]
    numbers = {event["eventID"]: number for number, event in enumerate(events)}
    assert [
        (numbers[each["eventID"]], each["scientificName"], each["occurrenceStatus"])
        for each in occurrences[:5]
    ] == [
        (0, TIT, "present"),
        (0, BLACKBIRD, "absent"),
        (1, BLACKBIRD, "present"),
        (2, TIT, "absent"),
        (2, BLACKBIRD, "present"),
    ]
    assert occurrences[4]["identificationVerificationStatus"] == "verified"
    assert len({each["occurrenceID"] for each in occurrences}) == len(occurrences) == 9
    assert "model toy; threshold 0.5" in metadata.findtext(".//methodStep/description/para")
    assert metadata.findtext(".//northBoundingCoordinate") == "46.71"
    columns = ("locationID", "decimalLatitude", "decimalLongitude")
    assert set(cells(events, *columns)) == ROUNDED
    assert set(cells(darwin_core(survey, "--exact-coordinates")[0], *columns)) == EXACT


def test_darwin_core_replaces_no_zip_but_its_own(survey, tmp_path):
    with zipfile.ZipFile(tmp_path / "mine.zip", "w") as archive:
        archive.writestr("notes.txt", "mine")
    records(survey, "--format", "dwc", "--output", tmp_path / "mine.zip", status=2)


def test_ebird_gets_a_species_once_a_checklist_and_only_if_confirmed(survey, languages):
    unreviewed = records(survey, "--format", "ebird")
    assert (unreviewed.stdout, "only confirmed" in unreviewed.stderr) == ("", True)
    judge(survey, "oak", 1, BLACKBIRD, "confirmed")
    judge(survey, "oak", 2, BLACKBIRD, "relabelled", OWL)
    judge(survey, "oak", 4, TIT, "relabelled", NOISE)
    judge(survey, "marsh", 5, TIT, "unsure")
    written = records(survey, "--format", "ebird", "--language", "de").stdout
    blackbird, owl = csv.reader(io.StringIO(written))
    assert blackbird[:4] == ["Eurasian Blackbird", "Turdus", "merula", "X"]
    assert ",".join(blackbird[5:18]) == "Oak Wood,46.71,5.92,05/01/2027,06:00,,,Incidental,1,,N,,"
    assert (owl[0], owl[5:], len(owl)) == ("Tawny Owl", blackbird[5:], 19)
    assert "model toy" in owl[18]
