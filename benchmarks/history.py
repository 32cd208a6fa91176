"""The dashboard on a year of a fleet, and the subscriber under a large one."""

import threading
import time
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import typer

from benchmarks.soak import scene
from monitor.models.bundle import STARTER, Bundle
from monitor.store import counts, effort, ingest
from monitor.store import species as stored_species
from monitor.store import stations as stored_stations
from monitor.store.database import Store, reader
from tests.support import SONGPOST, Listener, Mosquitto, Process, free_port, request, until
from tests.toys import report, summary

app = typer.Typer()
YEAR_S = 1767225600  # 2026 begins
DAY_S = 86_400


@app.command()
def fill(folder: Path, detections: int = 5_000_000, stations: int = 20):
    """A year of made-up detections, with a summary every quarter of an hour.

    The rows are written in bulk, past the store's own functions, for speed.
    """
    labels = Bundle.load(STARTER).manifest.labels
    rng = np.random.default_rng(0)
    body = report(0).model_dump_json()
    with Store(folder) as store, store.transaction() as db:
        db.execute("PRAGMA cache_size = -2000000")
        species = np.array(
            [
                stored_species.find_or_add(db, label.scientific_name, label.common_name)
                for label in labels
            ]
        )
        for number in range(stations):
            ingest.set_zone(db, f"station-{number}", ZoneInfo("Europe/Paris"))
            own = stored_stations.find_or_add(db, f"station-{number}")
            count = detections // stations
            times_s = np.sort(
                YEAR_S + rng.integers(365, size=count) * DAY_S + rng.gamma(3, 9000, count).round()
            )
            rows = list(
                zip(
                    range(number * count + 1, (number + 1) * count + 1),
                    times_s.tolist(),
                    species[rng.zipf(1.3, count) % len(species)].tolist(),
                    rng.uniform(0.5, 1, count).round(4).tolist(),
                    strict=True,
                )
            )
            db.executemany(
                "INSERT INTO reports VALUES (?1, printf('%032x', ?1), ?2, ?3, ?4, NULL, NULL)",
                ((seq, own.id, time_s, body) for seq, time_s, *_ in rows),
            )
            db.executemany(
                f"INSERT INTO detections VALUES ({own.id}, ?2, ?1, ?3, 'mic', ?4, ?3, NULL)", rows
            )
            db.executemany(
                f"INSERT INTO summaries VALUES (NULL, '{number}-' || ?1, {own.id}, 'mic', ?1, 900, 600, 300, 0, 0, 0, NULL, NULL)",
                ((at,) for at in range(YEAR_S, YEAR_S + 365 * DAY_S, 900)),
            )
            counts.recount(db, own)
            effort.recount(db, own)


def start_dashboard(data_folder, broker, log, keep):
    """Returns its port, once it has subscribed."""
    port = free_port()
    flags = ["--data-dir", data_folder, "--port", port, "--mqtt", broker.url]
    dashboard = keep(Process([*SONGPOST, "dashboard", *flags], log))
    until(lambda: "subscribed" in dashboard.output)
    return port


@app.command()
def pages(folder: Path):
    """The slowest answer for each page, over five stations."""
    bird = "species=Acrocephalus+dumetorum"
    paths = [
        "stations",
        "day?day=2026-05-01",
        "season?year=2026",
        "species",
        f"species?year=2026&{bird}",
        "detections",
        f"detections?{bird}&min_confidence=0.99",
        "detections?source=absent",
        "detections?until=2026-02-01",
    ]
    with scene() as (scratch, keep):
        port = start_dashboard(folder, keep(Mosquitto(scratch)), scratch / "log", keep)
        for path in paths:
            times_s = []
            for number in range(5):
                separator = "&" if "?" in path else "?"
                began_s = time.perf_counter()
                status, _ = request(port, f"/api/{path}{separator}station=station-{number}")
                assert status == 200
                times_s.append(time.perf_counter() - began_s)
            print(f"{1000 * max(times_s):5.0f} ms  {path}")


@app.command()
def fleet(stations: int = 1000, seconds: int = 60):
    """Each station sends a report every 5 s and a summary every minute, while a page is open."""
    with scene() as (folder, keep):
        broker = keep(Mosquitto(folder))
        port = start_dashboard(folder / "data", broker, folder / "log", keep)
        sender = keep(Listener(broker.port, topic="none")).client
        total = stations * seconds // 5
        done = threading.Event()
        began_s = time.monotonic()

        def browse():
            while not done.wait(1):
                request(port, "/api/stations")
                request(port, "/api/day")

        threading.Thread(target=browse, daemon=True).start()
        for number in range(total):
            time.sleep(max(0, began_s + 5 * number / stations - time.monotonic()))
            name = f"station-{number % stations}"
            messages = [report(number, station=name)]
            interval = number // stations
            if interval % 12 == 0:
                messages.append(summary(YEAR_S + number, station=name))
            for each in messages:
                sender.publish(each.topic, each.model_dump_json(), 1)
        sent_s = time.monotonic()
        db = reader(folder / "data")
        until(lambda: db.execute("SELECT count(*) FROM reports").fetchone()[0] == total)
        done.set()
        print(
            f"all {total} reports were stored, the last {time.monotonic() - sent_s:.2f} s after it was sent"
        )


if __name__ == "__main__":
    app()
