"""AudioMoth's triggered recordings."""

import struct

import numpy as np
import pytest
import soundfile

from monitor.audio.decode import AudioFile, read_audio
from monitor.common.errors import SongpostError
from monitor.pipeline.features import is_untriggered, signal_fault
from monitor.pipeline.intervals import Grid, Origin, WindowPlan
from monitor.pipeline.recordings import cut
from tests.support import replay, write
from tests.toys import bundle, entry, hum

RATE_HZ = 8192  # 32 blocks a second
COMMENT = (
    "Recorded at 04:30:00 01/05/2024 (UTC) by AudioMoth 0000000000000001 at medium gain. "
    "Amplitude threshold was 10% with 5s minimum trigger duration."
)


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content


def marker(blocks):
    return np.array([1 if blocks >> bit & 1 else -1 for bit in range(32)] + [0] * 224, "<i2")


def sound(seconds):
    return (hum(0.9, seconds=seconds, rate_hz=RATE_HZ) * 2**15).astype("<i2")


def audiomoth(path, *parts, comment=COMMENT):
    """With the recorder's own header of 488 bytes."""
    form = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 1, RATE_HZ, 2 * RATE_HZ, 2, 16))
    notes = chunk(b"LIST", b"INFO" + chunk(b"ICMT", comment.encode().ljust(424, b"\0")))
    audio = chunk(b"data", np.concatenate(parts).tobytes())
    path.write_bytes(chunk(b"RIFF", b"WAVE" + form + notes + audio))
    return path


def test_birds_keep_their_times_and_silences_are_listened_to(tmp_path, toy):
    path = audiomoth(tmp_path / "a.wav", marker(20 * 32), sound(5), marker(35 * 32), sound(5))
    reports = replay(path, "--model", toy)
    assert [report["offset_s"] for report in reports] == list(range(0, 65, 5))
    assert [report["start"][11:19] for report in reports if report["detections"]] == [
        "04:30:20",
        "04:31:00",
    ]
    with AudioFile(path) as file:
        assert file.declared_s == pytest.approx(65)


def test_a_silence_is_no_dead_microphone(tmp_path):
    def states(path):
        with AudioFile(path) as file:
            intervals = cut(file.blocks(), Origin("a", "a"), WindowPlan(5, frozenset([Grid(5, 5)])))
            return [(signal_fault(each), is_untriggered(each)) for each in intervals]

    triggered = audiomoth(tmp_path / "a.wav", sound(5), marker(5 * 32))
    assert states(triggered) == [(None, False), (None, True)]
    dead = audiomoth(tmp_path / "b.wav", sound(5), 0 * sound(5), comment="by AudioMoth")
    assert states(dead) == [(None, False), ("silent", False)]


@pytest.mark.parametrize("block_s", [0, 0.3, 100])
@pytest.mark.parametrize("copy", ["a.wav", "plain.wav", "plain.flac"])
def test_markers_are_found_under_any_name_header_and_block_size(tmp_path, copy, block_s):
    lead = sound(1)[:12]  # up to the file's first multiple of 512 bytes
    written, whole = [lead], [lead]
    for blocks in range(1, 60):
        written += [sound(3 / 32), marker(blocks)]
        whole += [sound(3 / 32), np.zeros(256 * blocks)]
    audiomoth(tmp_path / "a.wav", *written)
    if copy != "a.wav":
        soundfile.write(tmp_path / copy, np.concatenate(written), RATE_HZ)
    with AudioFile(tmp_path / copy) as file:
        samples = np.concatenate([block.samples[:, 0] for block in file.blocks(block_s)])
    np.testing.assert_array_equal(samples * 2**15, np.concatenate(whole))


def test_faint_noise_is_no_marker(tmp_path):
    wave = np.random.default_rng(0).choice([-1, 1], 20_480).astype("<i2")
    wave[1024:2048] = 0
    assert len(read_audio(write(tmp_path / "a.wav", wave, RATE_HZ)).samples) == len(wave)


def test_an_absurd_silence_is_refused_by_name(tmp_path):
    path = audiomoth(tmp_path / "a.wav", sound(1), marker(2**32 - 1))
    with pytest.raises(SongpostError, match=r"a\.wav.*more silence"):
        read_audio(path)


def test_no_network_is_asked_about_a_silence(tmp_path):
    model = bundle(tmp_path / "gateless", [entry(tmp_path / "gateless", "only", [1, 0])])
    reports = replay(audiomoth(tmp_path / "a.wav", marker(5 * 32), sound(5)), "--model", model)
    assert [(report["gated"], report["presence"]) for report in reports] == [(True, 0), (False, 1)]
