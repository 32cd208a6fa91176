"""A survey's sites side by side."""

from collections import defaultdict

from monitor.dashboard.views import View
from monitor.store import counts, species, stations
from monitor.store.analyses import Analysis
from monitor.store.database import Db, Row


def add_sites(db: Db, station_rows: list[Row], surveys: list[Analysis]) -> None:
    """Say of each station which `site` and `model` it stands for."""
    models = {name: analysis.model for analysis in surveys for name in analysis.stations}
    for row in station_rows:
        row["site"] = stations.site_name(db, row["name"])
        row["model"] = models.get(row["name"])


def sites(view: View) -> Row:
    """Each site's effort and totals, and its `counts` of each species that any site has.

    A count is None, never 0, at a site that did not listen.
    """
    query = view.query
    site_rows = []
    by_species: dict[int, dict[str, int]] = defaultdict(dict)
    for station in view.stations:
        found = counts.by_species(view.db, view.between_dates(station))
        for species_id, count in found.items():
            by_species[species_id][station.name] = count
        effort = counts.listening(view.db, station, query.since, query.until)
        totals: Row = {"species": len(found), "detections": sum(found.values())}
        if not found and not effort["listened_s"]:
            totals = dict.fromkeys(totals)
        site_rows.append({"site": view.site(station), "station": station.name, **effort, **totals})
    labels = species.labels(view.db)
    commonest_first = sorted(by_species.items(), key=lambda item: -sum(item[1].values()))
    count_rows = [
        {
            "site": site["site"],
            **dict(labels[species_id]),
            "detections": None if site["detections"] is None else at.get(site["station"], 0),
            "listened_s": site["listened_s"],
        }
        for species_id, at in commonest_first
        for site in site_rows
    ]
    thresholds = view.selected.thresholds
    return {
        "sites": site_rows,
        "counts": count_rows,
        "threshold": thresholds.usual,
        "own_thresholds": len(thresholds.by_species),
    }
