-- Version 1 of the store. Times are Unix seconds; `day` and `hour` are in the station's zone.

-- Replays are kept apart from live history, as a station of their own.
CREATE TABLE stations (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    replay INTEGER NOT NULL,
    zone TEXT NOT NULL DEFAULT 'UTC',
    status TEXT,
    health TEXT,
    UNIQUE (name, replay)
);

CREATE TABLE species (
    id INTEGER PRIMARY KEY,
    scientific_name TEXT NOT NULL UNIQUE,
    common_name TEXT NOT NULL
);

-- Only reports with detections. `body` is the message as it was published.
CREATE TABLE reports (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    station INTEGER NOT NULL,
    time_s REAL NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX reports_by_time ON reports (time_s);

-- `species` is the model's answer. `counted` is the same until a review changes or removes it.
CREATE TABLE detections (
    station INTEGER NOT NULL,
    time_s REAL NOT NULL,
    report INTEGER NOT NULL,
    species INTEGER NOT NULL,
    source TEXT NOT NULL,
    confidence REAL NOT NULL,
    counted INTEGER,
    verdict TEXT CHECK (verdict IN ('confirmed', 'rejected', 'relabelled')),
    PRIMARY KEY (station, time_s, report, species)
) WITHOUT ROWID;
CREATE INDEX detections_by_species ON detections (station, counted, time_s, confidence, source, verdict);
CREATE INDEX detections_reviewed ON detections (station, species) WHERE verdict IS NOT NULL;

CREATE TABLE summaries (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    station INTEGER NOT NULL,
    source TEXT NOT NULL,
    time_s REAL NOT NULL,
    duration_s REAL NOT NULL,
    analysed_s REAL NOT NULL,
    gated_s REAL NOT NULL,
    lost_s REAL NOT NULL,
    dead_s REAL NOT NULL,
    time_doubtful INTEGER NOT NULL
);
CREATE INDEX summaries_by_time ON summaries (station, time_s);
CREATE INDEX summaries_by_source ON summaries (station, source);

-- Running totals, so that a season's page never reads a season's rows.
CREATE TABLE days (
    station INTEGER NOT NULL, species INTEGER NOT NULL, day TEXT NOT NULL, count INTEGER NOT NULL,
    PRIMARY KEY (station, species, day)
) WITHOUT ROWID;
CREATE TABLE hours (
    station INTEGER NOT NULL, species INTEGER NOT NULL, hour INTEGER NOT NULL, count INTEGER NOT NULL,
    PRIMARY KEY (station, species, hour)
) WITHOUT ROWID;
CREATE TABLE effort (
    station INTEGER NOT NULL, day TEXT NOT NULL, hour INTEGER NOT NULL, source TEXT NOT NULL,
    listened_s REAL NOT NULL,
    PRIMARY KEY (station, day, hour, source)
) WITHOUT ROWID;

CREATE TABLE outbox (seq INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL, payload TEXT NOT NULL);

CREATE TABLE clips (report INTEGER PRIMARY KEY, bytes INTEGER NOT NULL);

-- How far each file in a watched folder has been read.
CREATE TABLE progress (
    source TEXT NOT NULL, file TEXT NOT NULL, size INTEGER NOT NULL, done_s REAL NOT NULL,
    finished INTEGER NOT NULL,
    PRIMARY KEY (source, file)
) WITHOUT ROWID;

CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
