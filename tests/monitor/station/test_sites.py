"""A station's sources may each have a site."""

import pytest

from monitor.audio.decode import Block
from monitor.common.errors import UsageError
from monitor.models.bundle import Region
from tests.monitor.station.watch import Watch, wav
from tests.toys import MAY_DAY_S, bundle, hum

DATED = "20270501_040000.wav"
SITES = """SELECT sources.name, sites.name, zone, latitude FROM sources
           JOIN sites ON sites.id = site ORDER BY 1"""


@pytest.fixture
def watch(tmp_path, monkeypatch):
    region = Region(name="Europe", south=34, west=-25, north=72, east=45)
    model = bundle(tmp_path / "toy", region=region)
    own = Watch(tmp_path, monkeypatch, model=model, latitude=46, longitude=6)
    yield own
    own.kill()


def start(watch, **sites):
    """A folder for each source, all with the same recording."""
    for name in sites:
        if not (watch.card / name).exists():
            watch.put(f"{name}/{DATED}", wav(0.9))
    sources = [{"name": n, "spec": str(watch.card / n), "site": each} for n, each in sites.items()]
    watch.start(sources=sources)
    watch.station.outbox.add_write(watch.station._store_settings)
    watch.station.outbox.commit()


def test_each_source_has_the_place_zone_and_range_of_its_site(watch):
    wood = {"name": "Oak Wood", "latitude": "47,5 N", "longitude": 7, "timezone": "UTC+2"}
    abroad = {"name": "Kenya", "latitude": -1, "longitude": 36}
    start(watch, a=wood, b="Oak Wood", far=abroad, home=None)
    watch.settle()
    assert watch.rows(SITES) == [
        ("a", "Oak Wood", "Etc/GMT-2", 47.5),
        ("b", "Oak Wood", "Etc/GMT-2", 47.5),
        ("far", "Kenya", "UTC", -1),
        ("home", "garden", "UTC", 46),
    ]
    heard = watch.rows("SELECT source, time_s FROM detections ORDER BY 1")
    assert heard == [("a", MAY_DAY_S + 2 * 3600), ("home", MAY_DAY_S + 4 * 3600)]
    assert "47.5" not in str(watch.sent(""))


def test_a_live_source_hears_by_its_sites_place(watch):
    path = str(watch.put("a.wav", wav(0.9)))
    abroad = {"name": "Kenya", "latitude": -1, "longitude": 36}
    watch.start(
        sources=[{"name": "far", "spec": path, "site": abroad}, {"name": "a", "spec": path}]
    )
    for source in watch.station.sources:
        source.write(Block(hum(0.9, 0.9)[:, None], 8000))
    watch.station.turn()
    assert [each["source"] for each in watch.reports()] == ["a"]


def test_a_source_that_is_given_a_site_later_still_knows_its_recordings(watch):
    start(watch, a=None)
    watch.settle()
    watch.kill()
    watch.put(f"a/again/{DATED}", wav(0.9))
    start(watch, a="Pond")
    watch.settle()
    assert watch.rows(SITES) == [("a", "Pond", "UTC", None)]
    assert watch.effort() == (5, 0, 0)


def test_one_site_cannot_be_in_two_places(watch):
    here, there = ({"name": "Pond", "latitude": each, "longitude": 6} for each in (46, 47))
    with pytest.raises(UsageError, match="describe the site 'Pond' differently"):
        start(watch, a=here, b=there)
