-- From schema 1 to schema 2: sites, the catalogue of recordings, and spans.

ALTER TABLE reports ADD COLUMN recording INTEGER;
ALTER TABLE reports ADD COLUMN model TEXT;
ALTER TABLE summaries ADD COLUMN recording INTEGER;
ALTER TABLE summaries ADD COLUMN model TEXT;

CREATE TABLE uncatalogued (
    source TEXT NOT NULL, file TEXT NOT NULL, size INTEGER NOT NULL, done_s REAL NOT NULL,
    finished INTEGER NOT NULL, noted_s REAL NOT NULL,
    PRIMARY KEY (source, file)
) WITHOUT ROWID;
INSERT INTO uncatalogued
SELECT source, file, size, done_s, finished, CAST(strftime('%s', 'now') AS REAL) FROM progress;
DROP TABLE progress;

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

CREATE TABLE files (
    source TEXT NOT NULL, path BLOB NOT NULL, stamp TEXT NOT NULL, recording INTEGER,
    PRIMARY KEY (source, path)
) WITHOUT ROWID;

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

CREATE TABLE spans (
    summary INTEGER NOT NULL,
    begin_s REAL NOT NULL,
    end_s REAL NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (summary, begin_s)
) WITHOUT ROWID;

CREATE TABLE open_summaries (summary INTEGER PRIMARY KEY, body TEXT NOT NULL);

-- Each live station becomes a site, with its place.
INSERT INTO sites (name, zone, latitude, longitude, elevation_m)
SELECT s.name, zone,
       json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[2]')
FROM stations s LEFT JOIN facts f ON f.name = 'place/' || s.name WHERE NOT replay;
DELETE FROM facts WHERE name LIKE 'place/%';

INSERT INTO sources
SELECT heard.station, heard.source, sites.id
FROM (SELECT station, source FROM summaries UNION SELECT station, source FROM detections) heard
JOIN stations ON stations.id = heard.station JOIN sites ON sites.name = stations.name
WHERE NOT replay;
