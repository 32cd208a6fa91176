-- Version 2 of the store. Times are Unix seconds; `day` and `hour` are in the station's zone.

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

-- Only reports with detections. `body` is the message as it was published, but for any translation.
CREATE TABLE reports (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    station INTEGER NOT NULL,
    time_s REAL NOT NULL,
    body TEXT NOT NULL,
    recording INTEGER,
    model TEXT
);
CREATE INDEX reports_by_time ON reports (time_s);
CREATE INDEX reports_by_recording ON reports (recording) WHERE recording NOT NULL;

-- `species` is the model's answer. `counted` is the same until a review changes or removes it.
CREATE TABLE detections (
    station INTEGER NOT NULL,
    time_s REAL NOT NULL,
    report INTEGER NOT NULL,
    species INTEGER NOT NULL,
    source TEXT NOT NULL,
    confidence REAL NOT NULL,
    counted INTEGER,
    verdict TEXT CHECK (verdict IN ('confirmed', 'rejected', 'no_bird', 'relabelled', 'unsure')),
    PRIMARY KEY (station, time_s, report, species)
) WITHOUT ROWID;
CREATE INDEX detections_by_species ON detections (station, counted, time_s, confidence, source, verdict);
CREATE INDEX detections_reviewed ON detections (station, species) WHERE verdict IS NOT NULL;

-- A row for each verdict, in the order in which they were given. `relabel` is the reviewer's species,
-- which is not `counted` if another detection in the report counts for it already.
CREATE TABLE reviews (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    report INTEGER NOT NULL,
    species INTEGER NOT NULL,
    relabel INTEGER,
    UNIQUE (report, species)
);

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
    time_doubtful INTEGER NOT NULL,
    recording INTEGER,
    model TEXT
);
CREATE INDEX summaries_by_time ON summaries (station, time_s);
CREATE INDEX summaries_by_source ON summaries (station, source);
CREATE INDEX summaries_by_recording ON summaries (recording) WHERE recording NOT NULL;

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

-- What waits for an outside service, such as an alert. `service` is a name that holds no token.
CREATE TABLE deliveries (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, service TEXT NOT NULL, added_s REAL NOT NULL, body TEXT NOT NULL
);
CREATE INDEX deliveries_by_service ON deliveries (service);

CREATE TABLE clips (report INTEGER PRIMARY KEY, bytes INTEGER NOT NULL);

CREATE TABLE sites (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    zone TEXT NOT NULL DEFAULT 'UTC',
    latitude REAL,
    longitude REAL,
    elevation_m REAL
);

CREATE TABLE sources (
    station INTEGER NOT NULL, name TEXT NOT NULL, site INTEGER NOT NULL,
    PRIMARY KEY (station, name)
) WITHOUT ROWID;

-- The catalogue. `stated_start` is the recorder's own, or empty, and `start_s` is where it is filed.
-- The last four columns are its fingerprint.
CREATE TABLE recordings (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    site INTEGER NOT NULL,
    source TEXT NOT NULL,
    channels TEXT NOT NULL,
    stated_start TEXT NOT NULL,
    start_s REAL NOT NULL,
    is_start_assumed INTEGER NOT NULL,
    path BLOB NOT NULL,
    noted_s REAL NOT NULL,
    first_audio TEXT NOT NULL,
    checksums BLOB NOT NULL,
    sound_s REAL NOT NULL,
    duration_s REAL NOT NULL
);
CREATE INDEX recordings_by_audio ON recordings (first_audio, stated_start);
CREATE INDEX recordings_by_path ON recordings (path);

-- Files that need not be opened again while `stamp`, their size and times, holds.
-- One with no recording could not be read.
CREATE TABLE files (
    source TEXT NOT NULL, path BLOB NOT NULL, stamp TEXT NOT NULL, recording INTEGER,
    PRIMARY KEY (source, path)
) WITHOUT ROWID;

-- How far a model has analysed a recording. `progress.Bookmark` explains the columns.
CREATE TABLE progress (
    recording INTEGER NOT NULL,
    model TEXT NOT NULL,
    revision TEXT NOT NULL,
    done_s REAL NOT NULL,
    accounted_s REAL NOT NULL,
    counted TEXT NOT NULL,
    finished INTEGER NOT NULL,
    PRIMARY KEY (recording, model)
) WITHOUT ROWID;

-- The spans that each of the store's own summaries was derived from. A recorder was off wherever
-- its source has none.
CREATE TABLE spans (
    summary INTEGER NOT NULL,
    begin_s REAL NOT NULL,
    end_s REAL NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (summary, begin_s)
) WITHOUT ROWID;

-- Summaries whose minute is not over: they are stored, but have not been sent. `body` has their spans.
CREATE TABLE open_summaries (summary INTEGER PRIMARY KEY, body TEXT NOT NULL);

-- Files that were read under schema 1. Each row goes once its file has been catalogued.
CREATE TABLE uncatalogued (
    source TEXT NOT NULL, file TEXT NOT NULL, size INTEGER NOT NULL, done_s REAL NOT NULL,
    finished INTEGER NOT NULL, noted_s REAL NOT NULL,
    PRIMARY KEY (source, file)
) WITHOUT ROWID;

-- The networks whose embeddings are stored. `bundle` is where one was last found.
CREATE TABLE embedding_spaces (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, model TEXT NOT NULL, bundle BLOB NOT NULL,
    window_s REAL NOT NULL, used_s REAL NOT NULL
);

-- `embeddings.py` explains these two. `start_s` is the time of offset 0.
CREATE TABLE embedding_blocks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    space INTEGER NOT NULL,
    site INTEGER NOT NULL,
    source TEXT NOT NULL,
    recording INTEGER,
    start_s REAL NOT NULL,
    begin_s REAL NOT NULL,
    end_s REAL NOT NULL,
    sketches BLOB NOT NULL
);
CREATE INDEX embedding_blocks_by_site ON embedding_blocks (space, site);
CREATE INDEX embedding_blocks_by_recording ON embedding_blocks (recording, space, source);
CREATE TABLE embeddings (id INTEGER PRIMARY KEY, offset_s REAL NOT NULL, vector BLOB NOT NULL);

-- Hits that were marked right or wrong for a sound. Each keeps its vector, so it outlives a new analysis.
CREATE TABLE marks (
    sound TEXT NOT NULL, space TEXT NOT NULL, origin TEXT NOT NULL, offset_s REAL NOT NULL,
    is_right INTEGER NOT NULL, vector BLOB NOT NULL,
    PRIMARY KEY (sound, space, origin, offset_s)
);

CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
