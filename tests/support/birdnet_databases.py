"""Databases in the forms that BirdNET-Pi and BirdNET-Go write, with made-up rows."""

import sqlite3
from contextlib import closing
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

PARIS = ZoneInfo("Europe/Paris")
PI = """CREATE TABLE detections (
    Date DATE, Time TIME, Sci_Name VARCHAR(100), Com_Name VARCHAR(100), Confidence FLOAT, Lat FLOAT,
    Lon FLOAT, Cutoff FLOAT, Week INT, Sens FLOAT, Overlap FLOAT, File_Name VARCHAR(100));"""
OLDER_GO = """
    CREATE TABLE notes (
        id INTEGER PRIMARY KEY, source_node TEXT, date TEXT, time TEXT, begin_time DATETIME,
        scientific_name TEXT, common_name TEXT, confidence REAL, latitude REAL, longitude REAL,
        clip_name TEXT);
    CREATE TABLE note_reviews (id INTEGER PRIMARY KEY, note_id INTEGER, verified TEXT);"""
NEWER_GO = """
    CREATE TABLE detections (
        id INTEGER PRIMARY KEY, label_id INTEGER, model_id INTEGER, source_id INTEGER,
        detected_at INTEGER, confidence REAL, clip_name TEXT, legacy_id INTEGER);
    CREATE TABLE labels (id INTEGER PRIMARY KEY, scientific_name TEXT UNIQUE);
    CREATE TABLE ai_models (id INTEGER PRIMARY KEY, name TEXT, version TEXT);
    CREATE TABLE audio_sources (id INTEGER PRIMARY KEY, source_uri TEXT, display_name TEXT);
    CREATE TABLE detection_reviews (id INTEGER PRIMARY KEY, detection_id INTEGER, verified TEXT);
    INSERT INTO ai_models VALUES (1, 'BirdNET', '2.4');
    INSERT INTO audio_sources VALUES (1, 'rtsp://me:hunter2@camera', 'rtsp://me:hunter2@camera');"""


class Heard(NamedTuple):
    when: str  # with its offset from UTC, where the clock's time alone is ambiguous
    name: str = "Turdus merula"
    confidence: float = 0.8
    common_name: str = "Amsel"
    clip: str = ""
    review: str | None = None

    @property
    def moment(self):
        moment = datetime.fromisoformat(self.when)
        return moment if moment.tzinfo else moment.replace(tzinfo=PARIS)


def _connect(path, schema):
    path.parent.mkdir(parents=True, exist_ok=True)
    is_new = not path.exists()
    db = sqlite3.connect(path)
    if is_new:
        db.executescript(schema)
    return closing(db)


def add_pi_rows(db, heard):
    db.executemany(
        "INSERT INTO detections VALUES (?, ?, ?, ?, ?, 46.5, 5.9, 0.7, 18, 1.25, 0, ?)",
        (
            (
                each.when[:10],
                each.when[11:19],
                each.name,
                each.common_name,
                each.confidence,
                each.clip,
            )
            for each in heard
        ),
    )
    db.commit()


def birdnet_pi(path, heard):
    """Like the other two, it adds to a database that exists."""
    with _connect(path, PI) as db:
        add_pi_rows(db, heard)
    return path


def older_birdnet_go(path, heard):
    with _connect(path, OLDER_GO) as db, db:
        for each in heard:
            times = each.when[:10], each.when[11:19], str(each.moment)
            row = db.execute(
                "INSERT INTO notes VALUES (NULL, 'BirdNET-Go', ?, ?, ?, ?, ?, ?, 46.5, 5.9, ?)",
                (*times, each.name, each.common_name, each.confidence, each.clip),
            ).lastrowid
            if each.review:
                db.execute("INSERT INTO note_reviews VALUES (NULL, ?, ?)", (row, each.review))
    return path


def newer_birdnet_go(path, heard):
    with _connect(path, NEWER_GO) as db, db:
        for each in heard:
            db.execute("INSERT OR IGNORE INTO labels VALUES (NULL, ?)", (each.name,))
            row = db.execute(
                """INSERT INTO detections SELECT NULL, id, 1, 1, ?, ?, ?, NULL FROM labels
                   WHERE scientific_name = ?""",
                (each.moment.timestamp(), each.confidence, each.clip, each.name),
            ).lastrowid
            if each.review:
                db.execute("INSERT INTO detection_reviews VALUES (NULL, ?, ?)", (row, each.review))
    return path


FORMATS = (birdnet_pi, older_birdnet_go, newer_birdnet_go)
