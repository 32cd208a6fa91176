"""A survey's sites: from a table, or from its folders and files."""

import pytest

from monitor.common.errors import UsageError
from monitor.common.place import Place
from monitor.models.bundle import Region
from monitor.replay.site_table import read_site_table
from tests.monitor.station.watch import wav
from tests.support.cards import DAWN, NOON, with_guano
from tests.toys import bundle

SONG = wav(0.9)
SITES = "SELECT name, zone, latitude, longitude FROM sites ORDER BY name"
HEADER = "site,latitude,longitude,folder,timezone"


def test_a_table_gives_each_site_its_place_zone_and_range(cards):
    region = Region(name="Europe", south=34, west=-25, north=72, east=45)
    cards.model = bundle(cards.home / "european", region=region)
    for folder in ("oak wood", "bag/7", "bag/8", "Kenya", "unlisted"):
        name = NOON if folder == "bag/8" else DAWN
        cards.put(f"{folder}/{name}", with_guano(SONG, Loc_Position="50 10"))
    table = cards.table(
        HEADER,
        "Oak Wood,46,6,,",
        "Pond,47,7,bag/7,UTC+2",
        "Pond,,,cards\\bag\\8,",
        "Kenya,-1,36,,Africa/Nairobi",
        "Heath,48,8,,",
    )
    told = cards.survey(*table).stderr
    expected = [("Kenya", "Africa/Nairobi", -1, 36), ("Oak Wood", "UTC", 46, 6)]
    assert cards.rows(SITES) == [*expected, ("Pond", "Etc/GMT-2", 47, 7)]
    heard = [("Oak Wood", "04:00:00", 0.9), ("Pond", "02:00:00", 0.9), ("Pond", "10:00:00", 0.9)]
    assert cards.heard() == heard
    assert f"left out: {cards.root}/unlisted/{DAWN}" in told
    assert "the site Heath has no recordings" in told
    assert "its zeros mean nothing at Kenya" in told
    assert "nothing is new" in cards.survey(zone=None).stderr  # the table is remembered
    assert cards.heard() == heard


def test_without_one_each_subfolder_is_a_site_at_the_place_that_its_files_state(cards):
    for hour, place in enumerate(["12 100", "46.0001 6", "46 6", "46 6.0001"]):
        cards.put(f"north/data/20270501_0{hour}0000.wav", with_guano(SONG, Loc_Position=place))
    cards.put(f"south/{DAWN}", SONG)
    cards.put(DAWN, SONG)
    (cards.root / "west").mkdir()
    cards.data = cards.root / "survey"
    cards.survey("--latitude", 52, "--longitude", 0)
    told = cards.survey("--latitude", 52, "--longitude", 0).stderr
    north = ("north", "UTC", pytest.approx(46, abs=0.001), pytest.approx(6, abs=0.001))
    assert cards.rows(SITES) == [north, ("south", "UTC", None, None)]
    assert [line for line in told.splitlines() if line.startswith("warning")] == [
        f"warning: no site has these files, so they are left out: {cards.root}/{DAWN}",
        f"warning: the site west has no recordings in {cards.root}/west",
        "warning: no place is known for south, so the place of --latitude and --longitude chooses "
        "the species there; give it with --sites",
    ]


def test_the_settings_place_rules_out_no_bird_at_a_site_that_has_none(cards):
    region = Region(name="Europe", south=34, west=-25, north=72, east=45)
    cards.model = bundle(cards.home / "european", region=region)
    cards.put(f"north/{DAWN}", SONG)
    (cards.home / "home.yaml").write_text("latitude: 42.48\nlongitude: -76.45\n")
    told = cards.survey("--config", cards.home / "home.yaml").stderr
    assert cards.heard() == [("north", "04:00:00", 0.9)]
    assert cards.rows(SITES) == [("north", "UTC", None, None)]
    assert "no species is ruled out there" in told


def test_a_place_that_only_one_file_states_is_still_the_sites(cards, monkeypatch):
    monkeypatch.setattr("monitor.replay.site_files.FILES_ASKED", 2)
    for hour, content in enumerate([SONG, with_guano(SONG, Loc_Position="46 6"), SONG]):
        cards.put(f"north/20270501_0{hour}0000.wav", content)
    cards.survey()
    assert "nothing is new" in cards.survey().stderr
    assert cards.rows(SITES) == [("north", "UTC", 46, 6)]


def test_one_card_is_one_site_which_may_be_given_a_place(cards):
    cards.put(DAWN, SONG)
    cards.survey("--latitude", 46, "--longitude", 6)
    assert cards.rows(SITES) == [("cards", "UTC", 46, 6)]


def test_sites_with_names_alike_stay_apart(cards):
    names = ["a b", "a-b", "+++", "森"]
    for name in names:
        cards.put(f"{name}/{DAWN}", SONG)
    cards.survey()
    assert [site for site, *_ in cards.heard()] == sorted(names)
    assert list(cards.effort().values()) == [5] * 4


@pytest.mark.parametrize("by_table", [True, False])
def test_a_site_that_is_renamed_takes_its_results_and_reviews_along(cards, by_table):
    cards.put(f"card1/{DAWN}", SONG)
    cards.survey()
    cards.review(0.9, "confirmed")
    if by_table:
        cards.survey(*cards.table(HEADER, "pond,46,6,card1,"))
    else:
        (cards.root / "card1").rename(cards.root / "pond")
        cards.survey()
    assert cards.rows("SELECT name FROM sites UNION SELECT name FROM stations") == [("pond",)]
    assert cards.heard() == [("pond", "04:00:00", 0.9)]
    assert cards.rows("SELECT verdict FROM detections") == [("confirmed",)]
    assert cards.effort() == {"pond": 5}


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    path = tmp_path / "sites.csv"
    text = (
        "Site;Lat;Long;Elevation (m);Notes\r\nNA;46,5 N;6,25 W;550;wet\r\n Forêt ;;;;\r\n;;;;\r\n"
    )
    path.write_bytes(text.encode("utf-16"))
    read = [(site.name, site.place) for site in read_site_table(path, tmp_path)]
    assert read == [("NA", Place(46.5, -6.25, 550)), ("Forêt", None)]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([], "lists no sites"),
        (["a,46,,,"], "line 2: give both"),
        (["a,5123456,6,,"], "not in -90 to 90"),
        (["a,0,0,,"], "without a fix"),
        ([",46,6,,"], "no name"),
        (["a,46,6,,Europe/Pariss"], "did you mean 'Europe/Paris'"),
        (["a,46,6,x,", "A,47,6,y,"], "line 3: 'A' already has another place"),
        (["a,46,6,x,UTC", "a,46,6,y,UTC+1"], "another zone"),
        (["a,46,6,x,", "b,47,6,x,"], "already that of 'a'"),
        (["a,46,6,/elsewhere,"], "is not within"),
    ],
)
def test_a_mistake_in_a_table_is_named(cards, lines, cause):
    _, path = cards.table(HEADER, *lines)
    with pytest.raises(UsageError, match=cause):
        read_site_table(path, cards.root)
