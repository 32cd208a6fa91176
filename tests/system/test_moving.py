"""The guides to moving and to backing up, with a real station between them."""

import re
import shlex

from monitor.models.bundle import Bundle
from monitor.store import counts, stations
from monitor.store.database import reading
from tests import toys
from tests.support import ROOT, songpost, until, write
from tests.support.birdnet_databases import Heard, birdnet_pi


def follow(guide, folder):
    """Run each command that a guide sets apart, and give the output of the last."""
    text = (ROOT / "docs/how-to" / guide).read_text()
    lines = re.findall(r"(?m)^ *songpost (.*)", text)
    return [songpost(*shlex.split(line), cwd=folder).stdout for line in lines][-1]


def test_a_station_moves_runs_and_is_restored(tmp_path, station, heard, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    birdnet_pi(tmp_path / "BirdNET-Pi/scripts/birds.db", [Heard("2025-04-30 05:00:00")])
    assert "Eurasian Blackbird" in follow("move-from-birdnet-pi.md", tmp_path)

    own = tmp_path / "own"
    model = toys.bundle(own, [toys.entry(own, "both", [1, 1])])
    write(tmp_path / "card/20250501_050000.wav", toys.hum(0.95, 0.95), 8000)
    flags = "--source", tmp_path / "card", "--model", model, "--timezone", "Europe/Paris"
    station(*flags, data=tmp_path / "songpost/station")
    until(lambda: len(heard.on("songpost/garden/folder/detections")) == 2)

    assert "Great Tit" in follow("back-up.md", tmp_path)
    sightings = until(lambda: heard.on("songpost/garden/folder/sighting"))
    assert [each["scientific_name"] for each in sightings] == ["Parus major"]
    assert Bundle.load(tmp_path / "restored/models/own").manifest == Bundle.load(own).manifest
    with reading(tmp_path / "restored") as db:
        (garden,) = stations.every(db)
        totals = [row["detections"] for row in counts.species_ever(db, garden)]
    assert (garden.name, totals) == ("garden", [3, 2])
