"""Decoding, recorder metadata and the ring buffer."""

import csv
import struct
import subprocess
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.audio.decode import AudioFile, read_audio
from monitor.audio.metadata import read_metadata
from monitor.audio.portaudio import choose
from monitor.audio.riff import read_riff
from monitor.audio.ring import RingBuffer
from monitor.common.errors import SongpostError
from tests.support import program, replay, shared, write
from tests.toys import hum


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + b"\0" * (len(content) % 2)


@pytest.mark.parametrize(
    ("form", "subtype", "rate_hz", "channels"),
    [
        ("WAV", "PCM_U8", 8000, 1),
        ("WAV", "PCM_16", 500_000, 1),
        ("WAVEX", "PCM_24", 96_000, 6),
        ("WAV", "PCM_32", 44_100, 2),
        ("WAV", "FLOAT", 48_000, 16),
        ("WAV", "DOUBLE", 22_050, 1),
        ("RF64", "PCM_16", 48_000, 2),
        ("FLAC", "PCM_24", 48_000, 8),
    ],
)
def test_lossless_formats_give_their_samples(tmp_path, form, subtype, rate_hz, channels):
    wave = np.outer(hum(0.5, seconds=1.3, rate_hz=rate_hz), np.linspace(1, 0.2, channels))
    samples, own_hz, _ = read_audio(
        write(tmp_path / "a.audio", wave, rate_hz, subtype, format=form)
    )
    assert own_hz == rate_hz
    np.testing.assert_allclose(samples, wave, atol=0.01 if "U8" in subtype else 1e-4)


@pytest.mark.parametrize(
    "encoding", ["a.mp3", "-q:a 5 -write_xing 0 a.mp3", "a.ogg", "a.opus", "a.m4a", "-ac 8 a.ogg"]
)
def test_lossy_formats_keep_their_length(tmp_path, encoding):
    source = write(tmp_path / "a.wav", hum(0.5, 0.01, 0.3, rate_hz=48_000))
    subprocess.run(
        [program("ffmpeg"), "-v", "error", "-i", source, *encoding.split()],
        cwd=tmp_path,
        check=True,
    )
    samples, rate_hz, _ = read_audio(tmp_path / encoding.split()[-1])
    assert len(samples) / rate_hz == pytest.approx(15, abs=0.06)


@pytest.mark.parametrize("declared", [0, 16_000, 10**9, 0xFFFFFFFF])
@pytest.mark.parametrize("silence_first", [False, True])
def test_a_wrong_length_in_the_header_loses_and_invents_nothing(tmp_path, declared, silence_first):
    path = write(tmp_path / "a.wav", hum(0 if silence_first else 0.5, 0.5), 8000)
    whole = read_audio(path).samples
    content = bytearray(path.read_bytes())
    content[4:8], content[40:44] = struct.pack("<I", 36), struct.pack("<I", declared)
    path.write_bytes(content)
    np.testing.assert_array_equal(read_audio(path).samples, whole)


def test_an_rf64_from_a_killed_writer_is_read_whole(tmp_path):
    path = write(tmp_path / "a.wav", hum(0.5), 8000, format="RF64")
    content = bytearray(path.read_bytes())
    content[20:44] = bytes(24)
    path.write_bytes(content)
    assert len(read_audio(path).samples) == 40_000


def test_chunks_after_the_audio_are_not_audio(tmp_path):
    path = write(tmp_path / "a.wav", hum(0.5), 8000)
    path.write_bytes(
        path.read_bytes()
        + chunk(b"odd ", b"x" * 999)
        + chunk(b"guan", b"Timestamp: 2024-01-02T03:04:05Z")
    )
    assert len(read_audio(path).samples) == 40_000
    assert b"Timestamp" in read_riff(path).notes[b"guan"]


def test_a_flac_cut_short_gives_what_it_holds(tmp_path):
    path = write(tmp_path / "a.flac", np.random.default_rng(0).uniform(-0.5, 0.5, 160_000), 8000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 9 < len(read_audio(path).samples) / 8000 <= 10


def test_damage_inside_a_file_is_named_and_later_times_stay_right(tmp_path, toy):
    path = write(
        tmp_path / "a.flac",
        hum(0.2, 0.2, 0.2, 0.2, 0.2, 0.9) + np.random.default_rng(0).normal(0, 0.01, 240_000),
        8000,
    )
    content = bytearray(path.read_bytes())
    content[len(content) // 3 : len(content) // 2] = bytes(len(content) // 2 - len(content) // 3)
    path.write_bytes(content)
    reports = replay(path, "--model", toy, status=1)
    assert reports[-1]["offset_s"] + reports[-1]["duration_s"] == pytest.approx(30, abs=0.01)
    assert reports[-1]["detections"]
    assert 23 < sum(report["duration_s"] for report in reports) < 26


def test_every_recorder_file_gives_its_length_and_start():
    folder = shared("recorders")
    reports = replay(folder, "--timezone", "Asia/Tokyo")
    named = {
        "S4A03895_20190522_060000.wav": "2019-05-22T06:00:00",
        "20170701_213954-MYOMYS-LR_0_0.5.wav": "2017-07-01T21:39:54",
    }
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        own = [report for report in reports if report["file"].endswith(f"/{row['file']}")]
        offset = {"": "+09:00", "UTC": "+00:00", "UTC+1": "+01:00"}[row["time_zone"]]
        assert sum(report["duration_s"] for report in own) == pytest.approx(
            float(row["duration_s"]), abs=0.001
        )
        assert datetime.fromisoformat(own[0]["start"]) == datetime.fromisoformat(
            (row["start_time"] or named[row["file"]]) + offset
        )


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


def test_fuzzed_wav_headers_give_audio_or_a_clear_error(tmp_path):
    whole = write(tmp_path / "a.wav", hum(0.5, seconds=0.05), 8000).read_bytes() + chunk(
        b"guan", b"Timestamp:2024-01-02T03:04:05"
    )
    rng, read = np.random.default_rng(0), 0
    for _ in range(400):
        content = np.frombuffer(whole, np.uint8).copy()
        content[rng.choice([*range(48), *range(-40, 0)], 2)] = rng.integers(256, size=2)
        (tmp_path / "b.wav").write_bytes(
            content[: rng.choice([len(content), rng.integers(len(content))])]
        )
        with suppress(SongpostError), AudioFile(tmp_path / "b.wav") as file:
            read += bool(list(file.blocks()))
    assert 100 < read < 400


@given(st.integers(1, 50), st.lists(st.integers(0, 80), min_size=1))
def test_the_ring_holds_the_latest_samples(capacity, sizes):
    ring, everything = RingBuffer(capacity, 1), np.arange(sum(sizes), dtype=np.float32)[:, None]
    for size in sizes:
        ring.write(everything[ring.written :][:size])
        np.testing.assert_array_equal(
            ring.read(ring.oldest, ring.written), everything[: ring.written][-capacity:]
        )
    with pytest.raises(IndexError):
        ring.read(ring.oldest - 1, ring.written)


def test_a_microphone_is_found_by_name_under_any_card_number():
    devices = [
        {"name": name}
        for name in (
            "HDA Intel: Analog (hw:0,0)",
            "USB Mic: Audio (hw:3,0)",
            "USB Mic Pro: Audio (hw:2,0)",
        )
    ]
    assert choose(devices, "USB Mic: Audio (hw:1,0)") is devices[1]
    with pytest.raises(LookupError, match="several"):
        choose(devices, "usb")
    with pytest.raises(LookupError, match="no microphone is called"):
        choose(devices[:1], "usb")
