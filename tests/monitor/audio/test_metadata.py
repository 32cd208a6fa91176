"""When and where a recorder says that a file was made."""

import csv
import json
import struct
import subprocess
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.audio.decode import read_audio
from monitor.audio.metadata import read_metadata
from tests.support import program, replay, shared, write
from tests.toys import hum

TRIGGERED = "20240903_193130T.WAV"


def recorder_files():
    """Each row of `expected.csv` by its file, with the reports of that file."""
    folder = shared("recorders")
    reports = replay(folder, "--timezone", "Asia/Tokyo")
    return {
        row["file"]: (row, [each for each in reports if each["file"].endswith(f"/{row['file']}")])
        for row in csv.DictReader((folder / "expected.csv").read_text().splitlines())
    }


def test_every_recorder_file_gives_its_length_and_start():
    named = {
        "S4A03895_20190522_060000.wav": "2019-05-22T06:00:00",
        "20170701_213954-MYOMYS-LR_0_0.5.wav": "2017-07-01T21:39:54",
    }
    for file, (row, reports) in recorder_files().items():
        offset = {"": "+09:00", "UTC": "+00:00", "UTC+1": "+01:00"}[row["time_zone"]]
        start = datetime.fromisoformat((row["start_time"] or named[file]) + offset)
        assert datetime.fromisoformat(reports[0]["start"]) == start
        length_s = sum(report["duration_s"] for report in reports)
        assert length_s == pytest.approx(float(row["duration_s"]), abs=0.001)


def test_a_triggered_audiomoth_file_gives_its_whole_length():
    samples, rate_hz, _ = read_audio(shared("recorders") / TRIGGERED)
    assert len(samples) / rate_hz == pytest.approx(10, abs=0.001)


def opensoundscape(**fields):
    parent = "Recorded at 04:30:00 01/05/2024 (UTC) by AudioMoth"
    return {"comment": "opso_metadata" + json.dumps({"comment": parent, **fields})}


def wamd(*fields):
    return {b"wamd": b"".join(struct.pack("<HI", key, len(text)) + text for key, text in fields)}


@pytest.mark.parametrize(
    ("name", "tags", "notes", "start", "place"),
    [
        (
            "x",
            {"comment": "Recorded at 05:00:01 02/03/2024 (UTC-3:30) by AudioMoth"},
            {},
            "2024-03-02T05:00:01-03:30",
            None,
        ),
        (
            "x",
            {"comment": "Recorded at 05:00:01 02/03/2024 (UTC+10) by AudioMoth"},
            {},
            "2024-03-02T05:00:01+10:00",
            None,
        ),
        (
            "x",
            {},
            {b"guan": b"Timestamp: 2024-03-02 05:00:01.250-5:00\nLoc Position: 32.3 -110.9"},
            "2024-03-02T05:00:01.250-05:00",
            (32.3, -110.9),
        ),
        (
            "x",
            {},
            wamd((0, b"\1\0"), (5, b"2024-03-02 05:00:01+02:00"), (6, b"WGS84,33.5,S,70.25,W,20")),
            "2024-03-02T05:00:01+02:00",
            (-33.5, -70.25),
        ),
        (
            "20240302T050001Z",
            {"date": "2024:03:02", "creation_time": "05-00-01"},
            {},
            "2024-03-02T05:00:01+00:00",
            None,
        ),
        (
            "SMA01__0__20240302_050001",
            {},
            {b"guan": b"Loc Position: 0 0"},
            "2024-03-02T05:00:01",
            None,
        ),
        (
            "x",
            {"recordingstart": "2019-06-07T09:59:35-0700", "sensorlocation": "+32.3000-110.9000/"},
            {},
            "2019-06-07T09:59:35-07:00",
            (32.3, -110.9),
        ),
        (
            "20190607_095935_REC [-27.4000 152.9000]",
            {"sensorlocation": "+0.0000+0.0000"},
            {},
            "2019-06-07T09:59:35",
            (-27.4, 152.9),
        ),
        ("20190607T095935Z_-12.345-078.981", {}, {}, "2019-06-07T09:59:35Z", (-12.345, -78.981)),
        ("clip [12.00 15.00]", {}, {}, None, None),
        ("clip [12.0000-15.0000]", {}, {}, None, None),
        ("a [-27.4000+152.9000]", {}, {}, None, (-27.4, 152.9)),
        ("clip_0.950_12.000-15.000", {}, {}, None, None),
        (
            "20240501_043000_clip",
            opensoundscape(recording_start_time="2024-05-01T05:30:02.500000+05:45"),
            {},
            "2024-05-01T05:30:02.5+05:45",
            None,
        ),
        ("clip", opensoundscape(), {}, None, None),
        ("site_20240302T050001+0930", {}, {}, "2024-03-02T05:00:01+09:30", None),
        ("2024-03-02-birdnet-05:00:01", {}, {}, "2024-03-02T05:00:01", None),
        ("2024-03-02 05.00.01", {}, {}, "2024-03-02T05:00:01", None),
        ("19700101_000005", {}, {}, None, None),
        ("XC123456_20241399_050001", {}, {}, None, None),
    ],
)
def test_start_and_place(name, tags, notes, start, place):
    found = read_metadata(name, tags, notes)
    assert (found.start and found.start.isoformat()) == (
        start and datetime.fromisoformat(start).isoformat()
    )
    assert (found.place and found.place[:2]) == place


def test_a_tag_that_is_not_utf_8_still_gives_the_start(tmp_path, toy):
    source, path = write(tmp_path / "a.wav", hum(0.5), 8000), tmp_path / "b.wav"
    comment = "comment=Forêt. Recorded at 05:30:00 02/05/2026 (UTC)".encode("latin-1")
    subprocess.run([program("ffmpeg"), "-i", source, "-metadata", comment, path], check=True)
    assert replay(path, "--model", toy)[0]["start"].startswith("2026-05-02T05:30:00")


def test_a_zone_is_never_guessed():
    found = read_metadata("20240701_050000", {}, {})
    assert found.start_in(None) is None
    assert found.start_in(ZoneInfo("Europe/Paris")).isoformat() == "2024-07-01T05:00:00+02:00"


nearly_stamps = st.from_regex(
    r"\d{4}-?\d\d-?\d\d[T_ ]\d\d:?\d\d:?\d\d(\.\d{1,30})?(Z|[-+]\d{1,4}(:\d\d)?)?", fullmatch=True
)


@given(st.text() | nearly_stamps, st.text() | nearly_stamps, st.binary())
def test_fuzzed_metadata_never_raises(name, text, raw):
    tags = {"comment": f"Recorded at {text}", "date": text}
    notes = {
        b"guan": f"Timestamp:{text}\nLoc Position:{name}\n".encode(errors="replace") + raw,
        b"wamd": wamd((5, raw), (6, raw))[b"wamd"] + raw,
    }
    found = read_metadata(name, tags, notes)
    assert found.start is None or 1970 < found.start.year < 2201
    assert found.place is None or abs(found.place.latitude) <= 90
