"""A bag of cards, and the survey that is made of it."""

import json
import struct
from contextlib import closing

from monitor.store import stations, verdicts
from monitor.store.database import Store, reader
from tests.support.commands import songpost

DAWN = "20270501_040000.wav"
NOON = "20270501_120000.wav"


def with_guano(content, **fields):
    """A WAV file's bytes, with notes such as `Loc_Position`."""
    lines = [f"{key.replace('_', ' ')}: {value}" for key, value in fields.items()]
    notes = "\n".join(["GUANO|Version: 1.0", *lines]).encode()
    notes += b" " * (len(notes) % 2)
    body = content[8:] + b"guan" + struct.pack("<I", len(notes)) + notes
    return b"RIFF" + struct.pack("<I", len(body)) + body


class Cards:
    def __init__(self, home, model):
        self.home = home
        self.root = home / "cards"
        self.data = home / "survey"
        self.model = model

    def put(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    def table(self, *lines):
        """The flags that give a site table."""
        path = self.home / "sites.csv"
        path.write_text("\n".join(lines))
        return "--sites", path

    def move(self, name):
        self.root = self.root.rename(self.home / name)

    def survey(self, *flags, zone="UTC", **options):
        usual = ["--data-dir", self.data, "--model", self.model, "--workers", 1]
        zones = ["--timezone", zone] if zone else []
        return songpost("survey", self.root, *usual, *zones, *flags, **options)

    def rows(self, sql):
        with closing(reader(self.data)) as db:
            return db.execute(sql).fetchall()

    def heard(self):
        """Each stored score's site, time in UTC and confidence."""
        return self.rows(
            """SELECT sites.name, time(time_s, 'unixepoch'), round(confidence, 2)
               FROM detections d JOIN sources s ON (s.station, s.name) = (d.station, d.source)
               JOIN sites ON sites.id = site ORDER BY 1, 2, 3"""
        )

    def effort(self):
        """Seconds listened by station. Summaries, spans and running totals must agree."""
        totals = self.rows(
            """SELECT name, round(sum(analysed_s + gated_s - dead_s), 2)
               FROM summaries JOIN stations ON stations.id = station GROUP BY 1"""
        )
        assert totals == self.rows(
            "SELECT name, round(sum(listened_s), 2) FROM effort JOIN stations ON id = station GROUP BY 1"
        )
        spans = "SELECT round(total(end_s - begin_s), 2) FROM spans WHERE state IN ('analysed', 'gated')"
        assert self.rows(spans) == [(round(sum(seconds for _, seconds in totals), 2),)]
        return dict(totals)

    def reports(self):
        return [json.loads(body) for (body,) in self.rows("SELECT body FROM reports ORDER BY id")]

    def review(self, confidence, verdict):
        """The one detection that has this confidence."""
        ((report, name),) = (
            (report, each["scientific_name"])
            for report in self.reports()
            for each in report["detections"]
            if round(each["confidence"], 2) == confidence
        )
        with Store(self.data) as store, store.transaction() as db:
            station = stations.find(db, report["station"])
            verdicts.set_verdict(db, station, report["id"], name, verdict, None)
