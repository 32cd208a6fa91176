-- From schema 1 to schema 2: sites, the catalogue of recordings, spans, and more verdicts.

ALTER TABLE reports ADD COLUMN recording INTEGER;
ALTER TABLE reports ADD COLUMN model TEXT;
ALTER TABLE summaries ADD COLUMN recording INTEGER;
ALTER TABLE summaries ADD COLUMN model TEXT;
CREATE INDEX reports_by_recording ON reports (recording) WHERE recording NOT NULL;
CREATE INDEX summaries_by_recording ON summaries (recording) WHERE recording NOT NULL;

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
CREATE INDEX recordings_by_path ON recordings (path);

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

CREATE TABLE deliveries (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, service TEXT NOT NULL, added_s REAL NOT NULL, body TEXT NOT NULL
);
CREATE INDEX deliveries_by_service ON deliveries (service);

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

-- A table's CHECK cannot be altered, so the table is made anew.
DROP INDEX detections_by_species;
DROP INDEX detections_reviewed;
ALTER TABLE detections RENAME TO old_detections;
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
INSERT INTO detections SELECT * FROM old_detections;
DROP TABLE old_detections;
CREATE INDEX detections_by_species ON detections (station, counted, time_s, confidence, source, verdict);
CREATE INDEX detections_reviewed ON detections (station, species) WHERE verdict IS NOT NULL;

CREATE TABLE reviews (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    report INTEGER NOT NULL,
    species INTEGER NOT NULL,
    relabel INTEGER,
    UNIQUE (report, species)
);
INSERT INTO reviews (report, species, relabel)
SELECT report, species, iif(verdict = 'relabelled', counted, NULL) FROM detections
WHERE verdict IS NOT NULL ORDER BY time_s;

-- A relabelling to a species that its report already had was counted twice.
CREATE TEMP TABLE doubles AS
SELECT * FROM (
    SELECT station, time_s, report, species, counted, local_time(time_s, zone) AS local,
           row_number() OVER (
               PARTITION BY report, counted ORDER BY verdict NULLS LAST, confidence DESC, species
           ) AS place
    FROM (SELECT DISTINCT station, time_s, report FROM detections WHERE verdict = 'relabelled')
    JOIN detections USING (station, time_s, report) JOIN stations ON id = station
    WHERE counted IS NOT NULL
) WHERE place > 1;
UPDATE detections SET counted = NULL
WHERE (station, time_s, report, species) IN (SELECT station, time_s, report, species FROM doubles);
UPDATE days SET count = count - twice FROM (
    SELECT station AS own, counted, date(local) AS own_day, count(*) AS twice
    FROM doubles GROUP BY 1, 2, 3
) WHERE (station, species, day) = (own, counted, own_day);
UPDATE hours SET count = count - twice FROM (
    SELECT station AS own, counted, CAST(strftime('%H', local) AS INTEGER) AS own_hour, count(*) AS twice
    FROM doubles GROUP BY 1, 2, 3
) WHERE (station, species, hour) = (own, counted, own_hour);
DROP TABLE doubles;

CREATE TABLE embedding_spaces (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, model TEXT NOT NULL, bundle BLOB NOT NULL,
    window_s REAL NOT NULL, used_s REAL NOT NULL
);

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

CREATE TABLE marks (
    sound TEXT NOT NULL, space TEXT NOT NULL, origin TEXT NOT NULL, offset_s REAL NOT NULL,
    is_right INTEGER NOT NULL, vector BLOB NOT NULL,
    PRIMARY KEY (sound, space, origin, offset_s)
);
