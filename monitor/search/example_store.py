"""Examples in a store: its reviews, its marked hits, and its own audio as background."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from monitor.audio.decode import Block, read_audio
from monitor.common.errors import SongpostError
from monitor.models.embeddings import unpacked
from monitor.search.classifier import Example, Knowledge
from monitor.search.clips import Clip, evenly
from monitor.search.new_labels import NewLabels
from monitor.station.recorded_clips import recorded_audio
from monitor.store import catalogue, clips, embeddings, examples, surveys
from monitor.store.database import Db
from monitor.store.examples import Mark

log = logging.getLogger(__name__)

STORED_WINDOWS = 600
PIECES = 60  # of audio, which unlike the embeddings has what the gate skipped
PIECE_S = 6.0
LATEST_PIECE_S = 60.0  # a compressed recording has to be decoded from its beginning
MOST_UNLABELLED_REVIEWS = 200


def _audio_of(db: Db, folder: Path, report_id: str) -> Block | None:
    with suppress(SongpostError):
        return read_audio(clips.clip_path(folder, report_id))
    report = surveys.find_report(db, report_id)
    recording = catalogue.of_report(db, report_id)
    if report and recording:
        with suppress(LookupError):
            return recorded_audio(
                db, recording, report.offset_s, report.offset_s + report.duration_s
            )
    return None


def reviewed_clips(db: Db, folder: Path, labels: NewLabels) -> Iterator[Clip]:
    """A review says nothing of a sound that it does not name, so that one's absence is presumed."""
    labelled: list[tuple[str, Knowledge]] = []
    others: list[tuple[str, Knowledge]] = []
    for report in examples.reviewed_reports(db):
        knowledge = Knowledge(
            report.recording, labels.of(report.heard), report.denied, is_sure=False
        )
        (labelled if knowledge.labels else others).append((report.id, knowledge))
    missing = 0
    for report_id, knowledge in labelled + evenly(others, MOST_UNLABELLED_REVIEWS):
        if audio := _audio_of(db, folder, report_id):
            yield Clip(f"the reviewed clip {report_id}", audio, knowledge)
        else:
            missing += 1
    if missing:
        log.warning("%d reviewed clips are left out, since their audio is gone", missing)


def marked_examples(marks: list[Mark], width: int, labels: NewLabels) -> list[Example]:
    found = []
    for mark in marks:
        own = labels.of([mark.sound])
        is_live = "/" in mark.origin  # and then each hour stands for a recording
        recording = f"{mark.origin}/{mark.offset_s // 3600}" if is_live else mark.origin
        heard, denied = (own, frozenset[str]()) if mark.is_right else (frozenset[str](), own)
        knowledge = Knowledge(recording, heard, denied, is_sure=False)
        found.append(Example(unpacked([mark.vector], width), knowledge))
    return found


def stored_background(db: Db, space: str, width: int) -> list[Example]:
    """None if the store's embeddings are another model's."""
    return [
        Example(
            unpacked([each.vector], width),
            Knowledge(each.recording or f"{each.origin}/{each.offset_s // 3600}", is_sure=False),
        )
        for each in embeddings.sample(db, space, STORED_WINDOWS)
    ]


def background_clips(db: Db, folder: Path) -> Iterator[Clip]:
    """Pieces of its recordings, or if it has none, its clips."""
    keys = evenly(examples.recording_keys(db), PIECES)
    for recording in filter(None, (catalogue.find(db, key) for key in keys)):
        latest_s = min(max(recording.fingerprint.sound_s - PIECE_S, 0), LATEST_PIECE_S)
        count = min(PIECES // len(keys), 1 + int(latest_s // PIECE_S))
        for begin_s in np.linspace(latest_s, 0, count).tolist():
            with suppress(LookupError):  # it has moved
                audio = recorded_audio(db, recording, begin_s, begin_s + PIECE_S)
                yield Clip(recording.path, audio, Knowledge(recording.key, is_sure=False))
    for report_id in [] if keys else evenly(examples.clipped_reports(db), PIECES):
        if clip := _audio_of(db, folder, report_id):
            yield Clip(report_id, clip, Knowledge(report_id, is_sure=False))
