"""Decoding files, whole and damaged."""

import subprocess

import numpy as np
import pytest

from monitor.audio.decode import read_audio
from tests.support import program, replay, write
from tests.toys import hum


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
