"""WAV files whose headers are wrong, or that carry more than audio."""

import struct
from contextlib import suppress

import numpy as np
import pytest

from monitor.audio.decode import AudioFile, read_audio
from monitor.audio.riff import read_riff
from monitor.common.errors import SongpostError
from tests.support import write
from tests.toys import hum


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + b"\0" * (len(content) % 2)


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
