"""Uploading BirdNET's detections to BirdWeather, each with its clip unless that was withheld."""

import io
import logging
import re
from contextlib import suppress
from datetime import datetime
from http import HTTPStatus
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import requests
import soundfile

from monitor.common.errors import UsageError
from monitor.common.place import Place
from monitor.common.text import read_text, tidy
from monitor.messages import Detection, Part
from monitor.models.bundle import Manifest
from monitor.settings import Settings
from monitor.station.clock import Clock
from monitor.station.sender import BAD_CONTENT, CLIP_WAIT_S, Sender, Undelivered
from monitor.store import clips, sightings
from monitor.store.database import Db, Store
from monitor.store.deliveries import DeliveryQueue
from monitor.store.sightings import Assessment

log = logging.getLogger(__name__)

TIMEOUTS_S = (20, 120)  # to connect, and for an answer
SAME_PLACE_DEGREES = 0.1
MOST_TRIES_IN_TURN = 3  # then an upload that makes the server fail lets the others go first


class Upload(Part):
    """One detection, under the model's own names."""

    report_id: str
    time_s: float
    duration_s: float
    detection: Detection
    algorithm: str | None


def _read_token(path: Path) -> str:
    token = tidy(read_text(path)).strip("\"'")
    if not re.fullmatch(r"[\w-]{1,200}", token, re.ASCII):
        raise UsageError(f"{path} must hold your BirdWeather station's token, and nothing else")
    return token


class BirdWeather:
    """The API of one station. Its address holds the token, so no error quotes that."""

    def __init__(self, settings: Settings) -> None:
        assert settings.birdweather.token_file
        if settings.place is None:
            raise UsageError("BirdWeather needs the station's place; set latitude and longitude")
        self.place = settings.place
        token = _read_token(settings.birdweather.token_file)
        self._address = f"{settings.birdweather.url}/stations/{token}"

    def request(self, method: str, path: str, **content: Any) -> dict[str, Any]:
        try:
            response = requests.request(
                method, self._address + path, timeout=TIMEOUTS_S, allow_redirects=False, **content
            )
        except requests.ReadTimeout:
            raise Undelivered("it does not answer in time") from None
        except requests.RequestException:
            raise Undelivered("it cannot be reached") from None
        if response.status_code >= HTTPStatus.MULTIPLE_CHOICES:
            raise Undelivered.answering(response.status_code)
        with suppress(ValueError):
            answer = response.json()
            if isinstance(answer, dict) and answer.get("success", True):
                return answer
        raise Undelivered("its answer does not tell of success", response.status_code)


def birdnet_species(manifest: Manifest) -> dict[str, set[str]]:
    """The scientific names that each BirdNET member knows. A taught label is not among them."""
    by_member = {}
    for member in manifest.members:
        if member.name.startswith("birdnet-"):
            columns = member.columns or range(manifest.first_taught)
            known = (manifest.labels[column] for column in columns if column >= 0)
            by_member[member.name] = {label.scientific_name for label in known}
    if not by_member:
        raise UsageError(
            f"BirdWeather takes only BirdNET's detections, and the model is {manifest.name}; "
            "`songpost setup` installs BirdNET, or else remove birdweather.token_file"
        )
    return by_member


def _timestamp(time_s: float, zone: ZoneInfo) -> str:
    return datetime.fromtimestamp(round(time_s, 3), zone).isoformat(timespec="milliseconds")


class BirdWeatherSender(Sender):
    def __init__(self, settings: Settings, manifest: Manifest, store: Store, clock: Clock) -> None:
        super().__init__(DeliveryQueue(store, "BirdWeather"), clock, "uploads to BirdWeather")
        self._species = birdnet_species(manifest)
        self._api = BirdWeather(settings)
        self._settings = settings
        self._zone = settings.station_zone
        self._last_soundscape: tuple[tuple[str, float], dict[str, Any]] | None = None
        self._refused_species: set[str] = set()

    def is_here(self, recorded: Place | None) -> bool:
        """A card from elsewhere must not be put on the map at this station."""
        here = self._api.place
        place = self._settings.place_for(recorded) or here
        apart = max(abs(place.latitude - here.latitude), abs(place.longitude - here.longitude))
        return apart <= SAME_PLACE_DEGREES

    def add(self, db: Db, assessment: Assessment) -> None:
        report = assessment.report
        if report.start is None or report.time_doubtful:
            return
        for heard in assessment.heard:
            name = heard.detection.scientific_name
            members = [each for each in report.members if name in self._species.get(each, ())]
            if members and not heard.is_repeat:
                upload = Upload(
                    report_id=report.id,
                    time_s=assessment.time_s,
                    duration_s=report.duration_s,
                    detection=heard.detection,
                    algorithm="2p4" if members[0].startswith("birdnet-2-4") else None,
                )
                self.queue.add(db, upload.model_dump_json(), self.clock.wall_s())

    def _post_soundscape(self, upload: Upload) -> dict[str, Any]:
        """The fields that tie a detection to its clip, or none if it goes without one."""
        clip = clips.read_clip(self.queue.store.folder, upload.report_id)
        if clip is None:
            return {}
        try:
            clip_s = soundfile.info(io.BytesIO(clip)).duration
        except soundfile.SoundFileError:
            return {}
        lead_in_s = max(0, clip_s - upload.duration_s)
        try:
            answer = self._api.request(
                "POST",
                "/soundscapes",
                params={"timestamp": _timestamp(upload.time_s - lead_in_s, self._zone)},
                headers={"Content-Type": "audio/flac"},
                data=clip,
            )
        except Undelivered as error:
            if error.status not in BAD_CONTENT:
                raise
            log.warning("BirdWeather refuses a clip (%s), so its detection goes alone", error)
            return {}
        return {
            "soundscapeId": answer["soundscape"]["id"],
            "soundscapeStartTime": round(lead_in_s, 3),
            "soundscapeEndTime": round(clip_s, 3),
        }

    def _soundscape(self, upload: Upload) -> dict[str, Any]:
        """A clip is sent once for all its species, and not again for a retry."""
        interval = (upload.report_id, upload.duration_s)
        if self._last_soundscape is None or self._last_soundscape[0] != interval:
            self._last_soundscape = (interval, self._post_soundscape(upload))
        return self._last_soundscape[1]

    def _post(self, upload: Upload) -> None:
        name = upload.detection.scientific_name
        fields = {
            "timestamp": _timestamp(upload.time_s, self._zone),
            "lat": self._api.place.latitude,
            "lon": self._api.place.longitude,
            "commonName": upload.detection.common_name,
            "scientificName": name,
            "confidence": upload.detection.confidence,
            **self._soundscape(upload),
        }
        if upload.algorithm:
            fields["algorithm"] = upload.algorithm
        try:
            self._api.request("POST", "/detections", json=fields)
        except Undelivered as error:
            if error.status != HTTPStatus.UNPROCESSABLE_ENTITY:
                raise
            if name not in self._refused_species:
                log.warning("BirdWeather refuses %s (%s); such uploads are dropped", name, error)
            self._refused_species.add(name)

    def send_next(self) -> bool:
        waiting = self.queue.oldest(1)
        if not waiting or (self.is_recent(waiting[0].added_s, CLIP_WAIT_S) and not self.is_ending):
            return False
        upload = Upload.model_validate_json(waiting[0].body)
        with self.queue.store.transaction() as db:
            stands = sightings.is_counted(db, upload.report_id, upload.detection.scientific_name)
        try:
            if stands:
                self._post(upload)
        except Undelivered as error:
            may_be_this_one = error.status in (200, 201, 400, 500)
            if may_be_this_one and self.failures + 1 >= MOST_TRIES_IN_TURN:
                self.queue.move_to_end(waiting[0])
            raise
        self.queue.finish(waiting)
        return True
