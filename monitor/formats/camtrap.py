"""A store's history as a Camtrap DP 1.0 package, which converts on to Darwin Core for GBIF."""

import json
import shutil
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from monitor.common.errors import SongpostError, UsageError
from monitor.common.language_codes import three_letter_code
from monitor.common.place import Place
from monitor.formats.camtrap_folder import DESCRIPTOR, MEDIA, filled_in_by_hand, staged_package
from monitor.formats.cells import write_csv
from monitor.models.labels import Label
from monitor.models.translation import Translation
from monitor.store import sites, species
from monitor.store.clips import clip_path
from monitor.store.database import Row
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


def _instant(time_s: float) -> str:
    return datetime.fromtimestamp(int(time_s), UTC).isoformat().replace("+00:00", "Z")


def _deployment_id(row: Row) -> str:
    return f"{row['station']}/{row['source']}"


def _deployments(records: Records, given: Place | None) -> Iterator[Row]:
    """One for each source of each station, from its first second to its last."""
    for row in records.deployments():
        station = row["station"]
        place = given or sites.place(records.db, station)
        if not place:
            raise UsageError(
                f"Camtrap DP needs the place of {station}; "
                "give --station, --latitude and --longitude"
            )
        listened_h = row["listened_s"] / 3600
        deployed_h = (row["last_s"] - row["first_s"]) / 3600
        yield {
            "deploymentID": _deployment_id(row),
            "locationID": station,
            "locationName": station,
            "latitude": place.latitude,
            "longitude": place.longitude,
            "deploymentStart": _instant(row["first_s"]),
            "deploymentEnd": _instant(row["last_s"] + 1),
            "timestampIssues": "true" if row["is_doubtful"] else "false",
            "deploymentComments": f"Listened for {listened_h:.2f} of {deployed_h:.2f} hours.",
        }


def _classification(detection: Row) -> Row:
    if detection["verdict"]:
        verdict_tag = f"verdict:{detection['verdict']}"
        return {"classificationMethod": "human", "observationTags": verdict_tag}
    return {
        "classificationMethod": "machine",
        "classifiedBy": f"Songpost {detection['model']}",
        "classificationProbability": detection["confidence"],
    }


class _Observations:
    """Turns detections into observations, and gathers their clips and species on the way."""

    def __init__(self, data_folder: Path, out: Path) -> None:
        self._data_folder = data_folder
        self._out = out
        self.media: dict[str, Row] = {}  # by report
        self.scientific_names: set[str] = set()

    def _copy_clip(self, detection: Row) -> None:
        report_id = detection["report_id"]
        clip = clip_path(self._data_folder, report_id)
        if report_id in self.media or not clip.exists():
            return
        (self._out / MEDIA).mkdir(exist_ok=True)
        shutil.copyfile(clip, self._out / MEDIA / clip.name)
        self.media[report_id] = {
            "mediaID": report_id,
            "deploymentID": _deployment_id(detection),
            "captureMethod": "activityDetection",
            "timestamp": _instant(detection["time_s"]),
            "filePath": f"{MEDIA}/{clip.name}",
            "filePublic": "false",
            "fileName": clip.name,
            "fileMediatype": "audio/flac",
        }

    def add(self, detection: Row) -> Row:
        if detection["has_clip"]:
            self._copy_clip(detection)
        self.scientific_names.add(detection["scientific_name"])
        report_id = detection["report_id"]
        return {
            "observationID": f"{report_id}-{detection['model_species']}",
            "deploymentID": _deployment_id(detection),
            "mediaID": report_id if report_id in self.media else None,
            "eventID": report_id,
            "eventStart": _instant(detection["time_s"]),
            "eventEnd": _instant(detection["time_s"] + detection["duration_s"]),
            "observationLevel": "event",
            "observationType": "animal",
            "scientificName": detection["scientific_name"],
            **_classification(detection),
        }


def _write_table(out: Path, name: str, rows: Iterable[Row]) -> None:
    fields = FIELDS[name].split()
    with (out / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
        write_csv(file, [fields])
        write_csv(file, (list(map(row.get, fields)) for row in rows))


def _taxon(label: Label, translation: Translation) -> Row:
    """With the model's common name, and the one in the user's language if there is one."""
    names = {"eng": label.common_name}
    if translated := translation.common_name(label.scientific_name, ""):
        names[three_letter_code(translation.language)] = translated
    return {
        "scientificName": label.scientific_name,
        "taxonRank": "species",
        "vernacularNames": names,
    }


def _descriptor(deployments: list[Row], taxa: list[Row]) -> Row:
    """The content of `datapackage.json`."""
    names = sorted({row["locationName"] for row in deployments})
    return {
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
        "taxonomic": taxa,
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


def write_package(
    records: Records, data_folder: Path, out: Path, place: Place | None, translation: Translation
) -> None:
    """`place` overrides that of every station."""
    deployments = list(_deployments(records, place))
    if not deployments:
        raise SongpostError("there are no records to export")
    filled_in = filled_in_by_hand(out)
    with staged_package(out, data_folder) as folder:
        observations = _Observations(data_folder, folder)
        _write_table(folder, "deployments", deployments)
        _write_table(folder, "observations", map(observations.add, records.counted_detections()))
        _write_table(folder, "media", observations.media.values())
        stored = species.labels(records.db, untranslated=True).values()
        labels = {label.scientific_name: label for label in stored}
        taxa = [_taxon(labels[name], translation) for name in sorted(observations.scientific_names)]
        descriptor = _descriptor(deployments, taxa) | filled_in
        (folder / DESCRIPTOR).write_text(json.dumps(descriptor, indent=2) + "\n", encoding="utf-8")
