"""Stores with a known history, for the pages to show."""

import csv
import io
from zoneinfo import ZoneInfo

from monitor.common.place import Place
from monitor.messages import GateHealth, Health, SourceHealth, utc_text
from monitor.models.labels import Label
from monitor.store import analyses, counts, effort, imported, ingest, sites, stations
from tests.toys import LABELS, report, summary

BLACKBIRD, TIT = LABELS
MARKUP = '<img src=x onerror="document.title=1"><a href="x">y</a>'
MARKED = Label(scientific_name="Corvus corax", common_name=MARKUP)
LONG_NAMED = Label(scientific_name="Oenanthe hispanica", common_name="Mittelmeer-Steinschmätzer")
PARIS = ZoneInfo("Europe/Paris")
HOUR_S = 3600
DAY_S = 86_400
MIDNIGHT_S = 1746050400.0  # 2025-05-01 in Paris, where the sun rose at 06:30


def csv_rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def health(station, time_s, **changes):
    fields = {
        "station": station,
        "time": utc_text(time_s),
        "status": "ok",
        "problems": [],
        "sources": [SourceHealth(name="mic", state="listening")],
        "backlog": 0,
        "disk_free_mb": 9000,
        "model": "toy",
        "provider": "cpu",
        "gate": GateHealth(threshold=0.1, audited=0, miss_rate=None, widened=False),
        "timezone": "Europe/Paris",
    }
    return Health(**fields | changes)


def fill_garden(db):
    """On 1 May 2025: 120 blackbirds from 06:00, one a minute, of which the first 18 are sure;
    and 44 other species once each, at 23:00 by the pond. 2 May was silent. 2024 had a blackbird,
    and 1 May 2023 an imported tit.
    """
    ingest.set_zone(db, "garden", PARIS)
    sites.set_place(db, "garden", Place(48.86, 2.35, None))
    rare = [Label(scientific_name=f"Avis n{n}", common_name=f"Rarity {n}") for n in range(41)]
    heard = [
        (BLACKBIRD, 0.9 if minute < 18 else 0.6, MIDNIGHT_S + 6 * HOUR_S + 60 * minute, "mic")
        for minute in range(120)
    ]
    heard += [
        (each, 0.7, MIDNIGHT_S + 23 * HOUR_S, "pond") for each in (TIT, MARKED, LONG_NAMED, *rare)
    ]
    heard.append((BLACKBIRD, 0.7, MIDNIGHT_S - 300 * DAY_S, "mic"))
    imported_s = MIDNIGHT_S - 731 * DAY_S + HOUR_S
    heard.append((TIT, 0.7, imported_s, "birdnet-pi"))
    source = imported.ImportedSource(zone=PARIS.key, spans=[(imported_s, imported_s)])
    imported.save(db, stations.find(db, "garden"), "birdnet-pi", source)
    for number, (label, confidence, time_s, source) in enumerate(heard):
        ingest.add_report(db, report(number, label, confidence, time_s, source=source), 0)
    for hour, source in ((6, "mic"), (7, "mic"), (23, "pond"), (30, "mic")):
        whole_hour = {"duration_s": HOUR_S, "analysed_s": HOUR_S, "gated_s": 0}
        effort.add_summary(db, summary(MIDNIGHT_S + hour * HOUR_S, source=source, **whole_hour))


def fill_survey(db):
    """Oak Wood had two blackbirds, and a tit below the threshold. Far Marsh, ten hours behind, had a
    blackbird and a tit an hour later. Hill recorded nothing.
    """
    zones = {"Oak Wood": PARIS, "Far Marsh": ZoneInfo("America/Anchorage"), "Hill": PARIS}
    slugs = {name: name.lower().replace(" ", "-") for name in zones}
    for name, slug in slugs.items():
        ingest.set_zone(db, slug, zones[name])
        site = sites.find_or_add(db, name)
        db.execute("INSERT INTO sources VALUES (?, ?, ?)", (stations.find(db, slug).id, slug, site))
    heard = [
        ("oak-wood", BLACKBIRD, 0.9, 6),
        ("oak-wood", BLACKBIRD, 0.6, 8),
        ("oak-wood", TIT, 0.2, 9),
        ("far-marsh", BLACKBIRD, 0.7, 7),
        ("far-marsh", TIT, 0.8, 7.5),
    ]
    for number, (slug, label, confidence, hour) in enumerate(heard):
        time_s = MIDNIGHT_S + hour * HOUR_S
        ingest.add_report(
            db, report(number, label, confidence, time_s, station=slug, source=slug), 0
        )
        effort.add_summary(db, summary(time_s, station=slug, source=slug))
    analysis = analyses.Analysis(
        model="toy",
        version="1",
        stations=tuple(slugs.values()),
        lowest_confidence=0.1,
        min_confidence=0.5,
        thresholds={},
    )
    analyses.save(db, analysis)
    for station in stations.every(db):
        counts.recount(db, station)
