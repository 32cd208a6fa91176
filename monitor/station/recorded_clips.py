"""A survey's clips. None is stored: each is cut from its recording when it is asked for."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from monitor.audio.decode import AudioFile, Block
from monitor.audio.excerpts import excerpt
from monitor.audio.files import printable
from monitor.common.errors import SongpostError
from monitor.models.bundle import STARTER, Bundle
from monitor.models.model import Model
from monitor.pipeline.fingerprint import first_audio_of
from monitor.pipeline.intervals import Interval, Origin
from monitor.settings import ClipSettings
from monitor.station.clips import as_flac
from monitor.station.speech import SpeechCheck
from monitor.store import analyses, catalogue, surveys
from monitor.store.catalogue import Recording
from monitor.store.database import Db


class ClipWithheld(LookupError):
    """It holds speech."""


class RecordingMoved(LookupError):
    """Its file is gone, or now holds other audio."""


@cache
def _speech_check() -> SpeechCheck:
    return SpeechCheck(Model(Bundle.load(STARTER), "cpu"))


def _holds_speech(clip: Block) -> bool:
    span = (0, len(clip.samples))
    interval = Interval(Origin("", ""), clip.rate_hz, span, {}, clip.samples, 0, None)
    return _speech_check().hears_speech(interval, span)


def _paths(db: Db, recording: Recording) -> Iterator[str]:
    yield recording.path
    yield from catalogue.copies(db, recording.key)


def _cut(path: Path, recording: Recording, begin_s: float, end_s: float) -> Block | None:
    with AudioFile(path) as file:
        if first_audio_of(file.decoded()).first_audio != recording.fingerprint.first_audio:
            return None
    channels = [int(number) for number in recording.channels.split(",") if number]
    with AudioFile(path, channels) as file:
        blocks = file.decoded_from(begin_s, recording.fingerprint.duration_s)
        return excerpt(blocks, begin_s, end_s)


def recorded_audio(db: Db, recording: Recording, begin_s: float, end_s: float) -> Block:
    """Part of a recording, from any file that still holds it."""
    for path in _paths(db, recording):
        with suppress(SongpostError):
            if audio := _cut(Path(path), recording, begin_s, end_s):
                return audio
    raise RecordingMoved(
        f"The recording is no longer at {printable(recording.path)}. If it has moved, run "
        "`songpost survey` on its new folder, with the same --data-dir, and it is found again."
    )


def cut_span(
    db: Db, recording: Recording, offset_s: float, duration_s: float, settings: ClipSettings
) -> bytes:
    """As FLAC, like a station's clip: a lead-in, and then the span."""
    begin_s = max(offset_s - settings.lead_in_s, 0)
    clip = recorded_audio(db, recording, begin_s, offset_s + duration_s)
    if not settings.keep_speech and _holds_speech(clip):
        raise ClipWithheld("This clip is withheld, since it may hold a human voice.")
    return as_flac(clip.samples, clip.rate_hz)


def cut_clip(db: Db, report_id: str, settings: ClipSettings) -> bytes | None:
    """None if no survey has the report. A station has only the clips that it kept."""
    report = surveys.find_report(db, report_id)
    recording = catalogue.of_report(db, report_id)
    if not (report and recording and analyses.of_station(db, report.station)):
        return None
    return cut_span(db, recording, report.offset_s, report.duration_s, settings)
