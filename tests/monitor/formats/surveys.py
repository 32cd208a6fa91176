"""A small survey in a store, and its tables.

Oak Wood, in Paris, listens on 1, 2 and 5 May, and is dead on the 3rd. Marsh, in Auckland, listens
on 1 May, and has an imported detection on the 4th.
"""

import csv
import io
from datetime import datetime
from itertools import count
from zoneinfo import ZoneInfo

from monitor.common.place import Place
from monitor.models.labels import Label
from monitor.store import analyses, effort, ingest, sites, stations, verdicts
from monitor.store.database import Store
from tests.support import songpost
from tests.toys import LABELS, report, summary

BLACKBIRD, TIT = (label.scientific_name for label in LABELS)
OWL = Label(scientific_name="Strix aluco", common_name="Tawny Owl")
SITES = {
    "oak": ("Oak Wood", "Europe/Paris", Place(46.71234, 5.91876)),
    "marsh": ("Marsh, =east", "Pacific/Auckland", Place(-36.85551, 174.76449)),
}
OAK, MARSH = (name for name, _, _ in SITES.values())


def local_s(station, time):
    zone = ZoneInfo(SITES[station.partition("@")[0]][1])
    return datetime.fromisoformat(f"2027-{time}").replace(tzinfo=zone).timestamp()


def add_site(db, station):
    name, zone, place = SITES[station.partition("@")[0]]
    ingest.set_zone(db, station, ZoneInfo(zone))
    sites.set_place(db, name, place)
    sites.add_source(db, stations.find(db, station), "mic", name, ZoneInfo(zone))


def add_analysis(db, model, *names):
    fields = {"lowest_confidence": 0.1, "min_confidence": 0.5, "thresholds": {TIT: 0.7}}
    analyses.save(db, analyses.Analysis(model=model, version="0.0.1", stations=names, **fields))


def listen(db, station, time, **changes):
    time_s = local_s(station, time)
    effort.add_summary(db, summary(time_s, id=f"{station}{time}", station=station, **changes))


def fill(folder):
    numbers = count(1)
    with Store(folder) as store, store.transaction() as db:
        for station in SITES:
            add_site(db, station)
        add_analysis(db, "toy", *SITES)
        for time in ("05-01T06:00", "05-01T23:59", "05-02T00:00", "05-05T06:00"):
            listen(db, "oak", time)
        listen(db, "oak", "05-03T06:00", analysed_s=0, gated_s=60, dead_s=60)
        listen(db, "oak", "05-04T06:00", analysed_s=0, gated_s=0, lost_s=60)
        listen(db, "marsh", "05-01T06:00", dead_s=15)
        for station, time, label, confidence in (
            ("oak", "05-01T06:00:05", LABELS[0], 0.9),
            ("oak", "05-01T23:59:55", LABELS[0], 0.6),
            ("oak", "05-02T00:00:00", LABELS[0], 0.3),
            ("oak", "05-05T06:00:05", LABELS[1], 0.6),
            ("marsh", "05-01T06:00:05", LABELS[1], 0.8),
            ("marsh", "05-04T06:00:05", LABELS[0], 0.8),
            ("marsh", "05-01T06:00:10", OWL, 0.2),
        ):
            time_s = local_s(station, time)
            ingest.add_report(
                db, report(next(numbers), label, confidence, time_s, station=station), 0
            )
    return folder


def judge(data, station, number, name, verdict, relabel=None):
    with Store(data) as store, store.transaction() as db:
        verdicts.set_verdict(
            db, stations.find(db, station), report(number).id, name, verdict, relabel
        )


def records(data, *arguments, **options):
    return songpost("records", "--data-dir", data, *arguments, **options)


def table(text, delimiter=","):
    return list(csv.DictReader(io.StringIO(text), delimiter=delimiter))


def cells(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]
