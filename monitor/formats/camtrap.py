"""A store's history as a Camtrap DP 1.0 package, which converts on to Darwin Core for GBIF."""

import json
import shutil
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from monitor.common.errors import SongpostError, UsageError
from monitor.common.place import Place
from monitor.formats.cells import write_csv
from monitor.station.clips import clip_path
from monitor.store.records import Records

STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.2"
FIELDS = {
    "deployments": "deploymentID locationID locationName latitude longitude coordinateUncertainty deploymentStart "
    "deploymentEnd setupBy cameraID cameraModel cameraDelay cameraHeight cameraDepth cameraTilt cameraHeading "
    "detectionDistance timestampIssues baitUse featureType habitat deploymentGroups deploymentTags deploymentComments",
    "media": "mediaID deploymentID captureMethod timestamp filePath filePublic fileName fileMediatype exifData favorite mediaComments",
    "observations": "observationID deploymentID mediaID eventID eventStart eventEnd observationLevel observationType "
    "cameraSetupType scientificName count lifeStage sex behavior individualID individualPositionRadius "
    "individualPositionAngle individualSpeed bboxX bboxY bboxWidth bboxHeight classificationMethod classifiedBy "
    "classificationTimestamp classificationProbability observationTags observationComments",
}
Row = dict[str, Any]


def _instant(time_s: float) -> str:
    return datetime.fromtimestamp(int(time_s), UTC).isoformat()[:-6] + "Z"


def _deployments(records: Records, given: Place | None) -> Iterator[Row]:
    """One for each source of each station, from its first second to its last."""
    spans = f"""
        SELECT station, source, min(first_s), max(last_s), max(doubtful), total(listened_s) FROM (
            SELECT station, source, min(time_s) AS first_s, max(time_s + duration_s) AS last_s,
                   max(time_doubtful) AS doubtful, sum(analysed_s + gated_s - dead_s) AS listened_s
            FROM summaries WHERE {records.where} GROUP BY 1, 2
            UNION ALL SELECT d.station, source, d.time_s, d.time_s + json_extract(body, '$.duration_s'), 0, 0 FROM (
                SELECT station, source, max(time_s) AS time_s, report FROM detections WHERE {records.where} GROUP BY 1, 2
                UNION SELECT station, source, min(time_s), report FROM detections WHERE {records.where} GROUP BY 1, 2
            ) d JOIN reports ON seq = report
        ) GROUP BY 1, 2"""
    for station, source, first_s, last_s, doubtful, listened_s in records.db.execute(
        spans, records.bounds
    ).fetchall():
        name = records.stations[station]
        stored = records.db.execute(
            "SELECT value FROM facts WHERE name = ?", (f"place/{name}",)
        ).fetchone()
        place = given or (stored and Place(*json.loads(stored[0])))
        if not place:
            raise UsageError(
                f"Camtrap DP needs the place of {name}; give --station, --latitude and --longitude"
            )
        yield {
            "deploymentID": f"{name}/{source}",
            "locationID": name,
            "locationName": name,
            "latitude": place.latitude,
            "longitude": place.longitude,
            "deploymentStart": _instant(first_s),
            "deploymentEnd": _instant(last_s + 1),
            "timestampIssues": "true" if doubtful else "false",
            "deploymentComments": f"Listened for {listened_s / 3600:.2f} of {(last_s - first_s) / 3600:.2f} hours.",
        }


def _observations(
    records: Records, store: Path, out: Path, media: dict[str, Row], taxa: dict[str, str]
) -> Iterator[Row]:
    """Copies each clip into the package, and fills `media` and `taxa`, as it goes."""
    query = f"""
        SELECT d.*, r.id, json_extract(body, '$.duration_s', '$.model') AS details, c.bytes, s.scientific_name, s.common_name
        FROM (SELECT * FROM detections WHERE counted AND {records.where}) d
        JOIN reports r ON r.seq = d.report JOIN species s ON s.id = d.counted LEFT JOIN clips c USING (report)"""
    for row in records.db.execute(query, records.bounds):
        report_id, (duration_s, model) = row["id"], json.loads(row["details"])
        deployment, start = (
            f"{records.stations[row['station']]}/{row['source']}",
            _instant(row["time_s"]),
        )
        if (
            row["bytes"]
            and report_id not in media
            and (clip := clip_path(store, report_id)).exists()
        ):
            (out / "media").mkdir(exist_ok=True)
            shutil.copyfile(clip, out / "media" / clip.name)
            media[report_id] = {
                "mediaID": report_id,
                "deploymentID": deployment,
                "captureMethod": "activityDetection",
                "timestamp": start,
                "filePath": f"media/{clip.name}",
                "filePublic": "false",
                "fileName": clip.name,
                "fileMediatype": "audio/flac",
            }
        taxa[row["scientific_name"]] = row["common_name"]
        by_model = {
            "classificationMethod": "machine",
            "classifiedBy": f"Songpost {model}",
            "classificationProbability": row["confidence"],
        }
        yield {
            "observationID": f"{report_id}-{row['species']}",
            "deploymentID": deployment,
            "mediaID": report_id if report_id in media else None,
            "eventID": report_id,
            "eventStart": start,
            "eventEnd": _instant(row["time_s"] + duration_s),
            "observationLevel": "event",
            "observationType": "animal",
            "scientificName": row["scientific_name"],
            **({"classificationMethod": "human"} if row["verdict"] else by_model),
        }


def _write_table(out: Path, name: str, rows: Iterable[Row]) -> None:
    fields = FIELDS[name].split()
    with (out / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
        write_csv(file, [fields])
        write_csv(file, (list(map(row.get, fields)) for row in rows))


def write_package(records: Records, store: Path, out: Path, place: Place | None) -> None:
    deployments = list(_deployments(records, place))
    if not deployments:
        raise SongpostError("there are no records to export")
    out.mkdir(parents=True, exist_ok=True)
    media: dict[str, Row] = {}
    taxa: dict[str, str] = {}
    _write_table(out, "deployments", deployments)
    _write_table(out, "observations", _observations(records, store, out, media, taxa))
    _write_table(out, "media", media.values())
    names = sorted({row["locationName"] for row in deployments})
    package = {
        "profile": f"{STANDARD}/camtrap-dp-profile.json",
        "name": "songpost",
        "created": _instant(datetime.now(UTC).timestamp()),
        "contributors": [{"title": f"Station {name}", "role": "contributor"} for name in names],
        "sources": [{"title": "Songpost", "version": version("songpost")}],
        "project": {
            "title": f"Birds heard at {', '.join(names)}",
            "samplingDesign": "opportunistic",
            "captureMethod": ["activityDetection"],
            "individualAnimals": False,
            "observationLevel": ["event"],
        },
        "spatial": {
            "type": "MultiPoint",
            "coordinates": sorted({(row["longitude"], row["latitude"]) for row in deployments}),
        },
        "temporal": {
            "start": min(row["deploymentStart"] for row in deployments)[:10],
            "end": max(row["deploymentEnd"] for row in deployments)[:10],
        },
        "taxonomic": [
            {"scientificName": name, "taxonRank": "species", "vernacularNames": {"eng": common}}
            for name, common in sorted(taxa.items())
        ],
        "resources": [
            {
                "name": name,
                "path": f"{name}.csv",
                "profile": "tabular-data-resource",
                "format": "csv",
                "mediatype": "text/csv",
                "encoding": "utf-8",
                "schema": f"{STANDARD}/{name}-table-schema.json",
            }
            for name in FIELDS
        ],
    }
    (out / "datapackage.json").write_text(json.dumps(package, indent=2) + "\n", encoding="utf-8")
