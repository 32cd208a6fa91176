"""A store's history as a Camtrap DP 1.0 package, which converts on to Darwin Core for GBIF."""

import json
import shutil
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

from monitor.common.errors import SongpostError
from monitor.common.language_codes import three_letter_code
from monitor.formats.camtrap_folder import DESCRIPTOR, MEDIA, filled_in_by_hand, staged_package
from monitor.formats.cells import write_csv
from monitor.formats.places import Places
from monitor.formats.provenance import Provenance
from monitor.formats.stored import stored_reports
from monitor.formats.tables import StoredDetection, StoredReport
from monitor.formats.taxa import is_taxon
from monitor.models.labels import Label, canonical
from monitor.models.translation import Translation
from monitor.store import reports, species
from monitor.store.clips import clip_path
from monitor.store.database import Row
from monitor.store.garbled import Garbled
from monitor.store.query import VOUCHING
from monitor.store.records import Deployment, Records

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


def _effort_comment(deployment: Deployment) -> str:
    if deployment.listened_s is None:
        return "The time listened is unknown."
    deployed_h = (deployment.last_s - deployment.first_s) / 3600
    return f"Listened for {deployment.listened_s / 3600:.2f} of {deployed_h:.2f} hours."


def _deployments(records: Records, places: Places) -> Iterator[Row]:
    """One for each source of each station, from its first second to its last."""
    for each in records.deployments():
        place = places.needed(each.site, "Camtrap DP")
        yield {
            "deploymentID": f"{each.station}/{each.source}",
            "locationID": each.site.name,
            "locationName": each.site.name,
            "latitude": place.latitude,
            "longitude": place.longitude,
            "coordinateUncertainty": places.uncertainty_m,
            "deploymentStart": _instant(each.first_s),
            "deploymentEnd": _instant(each.last_s + 1),
            "timestampIssues": "true" if each.is_doubtful else "false",
            "deploymentComments": _effort_comment(each),
        }


def _classification(detection: StoredDetection, program: str) -> Row:
    tags = {"observationTags": detection.verdict and f"verdict:{detection.verdict}"}
    if detection.verdict in VOUCHING:
        return tags | {"classificationMethod": "human"}
    return tags | {
        "classificationMethod": "machine",
        "classifiedBy": program,
        "classificationProbability": detection.confidence,
    }


def _subject(label: Label) -> Row:
    if is_taxon(label):
        return {"observationType": "animal", "scientificName": label.scientific_name}
    return {"observationType": "unknown", "observationComments": label.scientific_name}


class _Observations:
    """Turns reports into observations, and gathers their clips and species on the way."""

    def __init__(self, records: Records, data_folder: Path, out: Path) -> None:
        self._db = records.db
        self._imported = records.imported_sources
        self._ids = {label.scientific_name: key for key, label in records.labels.items()}
        self._subjects = {key: _subject(label) for key, label in records.labels.items()}
        self._data_folder = data_folder
        self._out = out
        self.media: list[Row] = []
        self.species: set[int] = set()

    def _species_id(self, name: str) -> int:
        key = self._ids.get(name) or self._ids.get(canonical(name))
        if key is None:
            raise Garbled
        return key

    def _copy_clip(self, report: StoredReport, deployment_id: str, start: str) -> str | None:
        """Its `mediaID`, if it has a clip."""
        clip = clip_path(self._data_folder, report.id)
        if not clip.exists():
            return None
        (self._out / MEDIA).mkdir(exist_ok=True)
        shutil.copyfile(clip, self._out / MEDIA / clip.name)
        self.media.append(
            {
                "mediaID": report.id,
                "deploymentID": deployment_id,
                "captureMethod": "activityDetection",
                "timestamp": start,
                "filePath": f"{MEDIA}/{clip.name}",
                "filePublic": "false",
                "fileName": clip.name,
                "fileMediatype": "audio/flac",
            }
        )
        return report.id

    def of(self, report: StoredReport) -> Iterator[Row]:
        time_s, has_clip = reports.time_and_clip(self._db, report.id)
        deployment_id = f"{report.station}/{report.source}"
        start = _instant(time_s)
        is_imported = (report.station, report.source) in self._imported
        program = report.model if is_imported else f"Songpost {report.model}"
        event = {
            "deploymentID": deployment_id,
            "mediaID": self._copy_clip(report, deployment_id, start) if has_clip else None,
            "eventID": report.id,
            "eventStart": start,
            "eventEnd": _instant(time_s + report.duration_s),
            "observationLevel": "event",
        }
        by_model_species = {
            self._species_id(each.model_name or each.scientific_name): each
            for each in reversed(report.detections)
        }
        for model_species, detection in sorted(by_model_species.items()):
            counted = self._species_id(detection.scientific_name)
            self.species.add(counted)
            yield {
                "observationID": f"{report.id}-{model_species}",
                **event,
                **self._subjects[counted],
                **_classification(detection, program),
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


def _descriptor(
    deployments: list[Row], taxa: list[Row], provenance: Provenance, places: Places
) -> Row:
    """The content of `datapackage.json`."""
    names = sorted({row["locationName"] for row in deployments})
    return {
        "profile": f"{STANDARD}/camtrap-dp-profile.json",
        "name": "songpost",
        "created": _instant(datetime.now(UTC).timestamp()),
        "contributors": [{"title": f"Site {name}", "role": "contributor"} for name in names],
        "sources": [{"title": "Songpost", "version": provenance.version}],
        "songpost": provenance.sentence(),
        **({} if places.are_exact else {"coordinatePrecision": places.precision}),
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
    provenance: Provenance, places: Places, data_folder: Path, out: Path, translation: Translation
) -> None:
    records = provenance.records
    deployments = list(_deployments(records, places))
    if not deployments:
        raise SongpostError("there are no records to export")
    filled_in = filled_in_by_hand(out)
    with staged_package(out, data_folder) as folder:
        observations = _Observations(records, data_folder, folder)
        _write_table(folder, "deployments", deployments)
        rows = chain.from_iterable(map(observations.of, stored_reports(provenance)))
        _write_table(folder, "observations", rows)
        _write_table(folder, "media", observations.media)
        labels = species.labels(records.db, untranslated=True)
        heard = sorted(
            (labels[key] for key in observations.species), key=lambda label: label.scientific_name
        )
        taxa = [_taxon(label, translation) for label in heard if is_taxon(label)]
        descriptor = _descriptor(deployments, taxa, provenance, places)
        own_source = descriptor["sources"][0]
        descriptor |= filled_in
        descriptor["sources"] = [
            each | own_source if each.get("title") == own_source["title"] else each
            for each in descriptor["sources"]
        ]
        (folder / DESCRIPTOR).write_text(json.dumps(descriptor, indent=2) + "\n", encoding="utf-8")
