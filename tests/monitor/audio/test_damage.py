"""Files of every format that are cut short, damaged, or have absurd headers."""

import os
import struct
import subprocess
import tracemalloc

import numpy as np
import pytest

from monitor.audio.decode import AudioFile, read_audio
from monitor.common.errors import SongpostError
from tests.support import program, songpost, write
from tests.toys import hum

RATE_HZ = 16_000
LENGTH_S = 12
TONE_AT_S = 10
COMPRESSED = {
    "constant.mp3": "",
    "variable.mp3": "-q:a 5",
    "a.aac": "",
    "a.m4a": "-movflags faststart",
    "a.flac": "",
    "a.ogg": "",
    "a.opus": "-compression_level 0",
    "a.wv": "-frame_size 8000",
    "a.mka": "-c:a flac",
}
UNCOMPRESSED = dict.fromkeys(["a.wav", "a.aiff", "a.caf", "a.w64", "a.au"], "")
WHOLE_ONLY = {"headless.mp3": "-q:a 5 -write_xing 0"}


@pytest.fixture(scope="module")
def encoded(tmp_path_factory):
    """The bytes of one recording in each format: faint noise, and a tone near its end."""
    folder = tmp_path_factory.mktemp("encoded")
    wave = np.random.default_rng(0).normal(0, 0.02, LENGTH_S * RATE_HZ)
    wave[TONE_AT_S * RATE_HZ :][:RATE_HZ] += hum(0.6, seconds=1, rate_hz=RATE_HZ)
    source = write(folder / "source.wav", wave, RATE_HZ)
    encodings = COMPRESSED | UNCOMPRESSED | WHOLE_ONLY
    outputs = [word for name, flags in encodings.items() for word in (*flags.split(), name)]
    subprocess.run(
        [program("ffmpeg"), "-v", "error", "-i", source, *outputs], cwd=folder, check=True
    )
    return {name: (folder / name).read_bytes() for name in encodings}


def saved(path, content):
    path.write_bytes(content)
    return path


def length_s(path):
    return read_audio(path).duration_s


@pytest.mark.parametrize("name", COMPRESSED | UNCOMPRESSED | WHOLE_ONLY)
def test_a_whole_file_gives_no_warning(tmp_path, encoded, caplog, name):
    assert length_s(saved(tmp_path / name, encoded[name])) == pytest.approx(LENGTH_S, abs=0.15)
    assert not caplog.records


@pytest.mark.parametrize("name", COMPRESSED | UNCOMPRESSED)
def test_a_file_cut_short_is_read_and_named(tmp_path, encoded, caplog, name):
    path = saved(tmp_path / name, encoded[name][: len(encoded[name]) // 2 + 1])
    assert 4.5 < length_s(path) < 6.5
    assert name in caplog.text


@pytest.mark.parametrize("name", COMPRESSED)
def test_a_file_whose_end_was_never_written_is_read_and_named(tmp_path, encoded, caplog, name):
    whole = encoded[name]
    assert (
        4.5
        < length_s(saved(tmp_path / name, whole[: len(whole) // 2].ljust(len(whole), b"\0")))
        < 6.5
    )
    assert name in caplog.text


@pytest.mark.parametrize("filler", [bytes, np.random.default_rng(1).bytes], ids=["zeros", "noise"])
@pytest.mark.parametrize("name", COMPRESSED | WHOLE_ONLY)
def test_audio_after_damage_keeps_its_time(tmp_path, encoded, name, filler):
    content = bytearray(encoded[name])
    third = len(content) // 3
    content[third : 2 * third] = filler(third)
    blocks = []
    with (
        AudioFile(saved(tmp_path / name, content)) as file,
        pytest.raises(SongpostError, match=rf"{name} is damaged: [3-6]\.\d\d s"),
    ):
        blocks.extend(file.blocks())
    rate_hz = blocks[-1].rate_hz
    wave = np.concatenate(
        [np.pad(block.samples[:, 0], (round(block.gap_s * rate_hz), 0)) for block in blocks]
    )
    tone_end_s = np.flatnonzero(np.abs(wave) > 0.4)[-1] / rate_hz
    assert tone_end_s == pytest.approx(TONE_AT_S + 1, abs=0.25)


def test_joined_mp3_files_are_not_damaged(tmp_path, encoded):
    path = saved(tmp_path / "a.mp3", encoded["headless.mp3"] * 2)
    assert length_s(path) == pytest.approx(2 * LENGTH_S, abs=0.3)


@pytest.mark.parametrize("share", [0, 0.5, 2])
def test_a_flac_header_with_a_wrong_length_loses_nothing(tmp_path, encoded, caplog, share):
    content = bytearray(encoded["a.flac"])
    content[22:26] = struct.pack(">I", round(share * LENGTH_S * RATE_HZ))
    assert length_s(saved(tmp_path / "a.flac", content)) == LENGTH_S
    assert ("a.flac" in caplog.text) == (share > 1)


def test_an_aiff_from_a_killed_writer_is_read_whole(tmp_path, encoded, caplog):
    content = bytearray(encoded["a.aiff"])
    at = content.index(b"SSND") + 4
    content[at : at + 4] = struct.pack(">I", 8 + RATE_HZ)
    assert length_s(saved(tmp_path / "a.aiff", content)) == LENGTH_S
    assert "wrong length" in caplog.text


@pytest.mark.parametrize(
    ("channels", "rate_hz", "cause"),
    [
        (512, 768_000, "512 channels"),
        (65, 8000, "65 channels"),
        (16, 768_000, "16 channels"),
        (1, 1, "rate of 1 Hz"),
        (1, 2_000_000_000, "rate of 2000000000 Hz"),
    ],
)
def test_an_absurd_header_is_refused_by_name_in_little_memory(tmp_path, channels, rate_hz, cause):
    path = write(tmp_path / "a.wav", hum(0.5), 8000)
    content = bytearray(path.read_bytes())
    content[22:28] = struct.pack("<HI", channels, rate_hz)
    content[32:34] = struct.pack("<H", 2 * channels)
    tracemalloc.start()
    try:
        with pytest.raises(SongpostError, match=rf"a\.wav.*{cause}"):
            read_audio(saved(path, content))
        assert tracemalloc.get_traced_memory()[1] < 10e6
    finally:
        tracemalloc.stop()


def test_a_card_goes_on_past_a_pipe_and_names_the_formats_passed_over(tmp_path, toy):
    write(tmp_path / "card/z.wav", hum(0.9), 8000)
    os.mkfifo(tmp_path / "card/pipe.wav")
    for name in ("a.w4v", "b.W4V", "c.mp4", "CONFIG.TXT", "._z.wav"):
        (tmp_path / "card" / name).write_bytes(b"x")
    done = songpost("replay", tmp_path / "card", "--model", toy, "--format", "csv", status=1)
    assert "z.wav" in done.stdout
    for words in ("pipe.wav: it is a pipe", "a.w4v and 1 more", "Kaleidoscope", "c.mp4"):
        assert words in done.stderr
    assert "CONFIG" not in done.stderr
