"""What `replay` makes of a recorder's files: their channels, zones and dates."""

import numpy as np
import onnx
import pytest
from onnx import parser

from monitor.models.bundle import Graph
from tests.support import replay, songpost, write
from tests.toys import bundle, hum

# A blackbird is unlikely in the third week of the year, and likely in any other or in the whole year.
RANGE_MODEL = """
<ir_version: 8, opset_import: ["" : 17]>
range (float[n, 3] query) => (float[n, 2] chances)
<float[3, 2] slopes = {0, 0, 0, 0, 0.1, 0}, float[2] bias = {-0.3, 1}>
{
    scaled = MatMul(query, slopes)
    shifted = Add(scaled, bias)
    chances = Abs(shifted)
}
"""


@pytest.mark.parametrize("workers", [1, 2])
def test_channels_are_chosen(tmp_path, toy, workers):
    for name in ("a.wav", "b.wav"):
        write(tmp_path / "card" / name, np.stack([hum(0.9), hum(0.05)], axis=1), 8000)
    flags = (tmp_path / "card", "--model", toy, "--workers", workers, "--channels")
    left = replay(*flags, 1)
    right = replay(*flags, 2)
    assert [report["presence"] for report in left + right] == pytest.approx(
        [0.9, 0.9, 0.05, 0.05], abs=0.01
    )
    assert left[0]["id"] != right[0]["id"]


def test_a_channel_that_a_file_lacks_is_named(tmp_path, toy):
    path = write(tmp_path / "a.wav", hum(0.9), 8000)
    done = songpost("replay", path, "--model", toy, "--channels", 2, status=1)
    assert "a.wav" in done.stderr
    assert "channel" in done.stderr


@pytest.mark.parametrize(
    ("zone", "start"), [("UTC+5:45", "00:15"), ("-03:30", "09:30"), ("GMT+0", "06:00")]
)
def test_any_offset_serves_as_the_zone(tmp_path, toy, zone, start):
    path = write(tmp_path / "20250115_060000.wav", hum(0.9), 8000)
    reports = replay(path, "--model", toy, f"--timezone={zone}")
    assert reports[0]["start"] == f"2025-01-15T{start}:00.000Z"


def test_the_local_date_decides_the_week(tmp_path):
    (tmp_path / "ranged").mkdir()
    onnx.save(parser.parse_model(RANGE_MODEL), tmp_path / "ranged/range.onnx")
    model = bundle(tmp_path / "ranged", range_model=Graph(name="range", file="range.onnx"))
    is_named = {
        "20250115_120000": False,
        "wood_2025-01-15": False,
        "20250115T050000+1000": False,  # still the second week in UTC
        "20250114T230000-0500": True,  # already the third
        "20250515_120000": True,
        "undated": True,
    }
    paths = [write(tmp_path / f"{name}.wav", hum(0.9), 8000) for name in is_named]
    reports = replay(*paths, "--model", model, "--latitude", 52, "--longitude", 13)
    assert [bool(report["detections"]) for report in reports] == list(is_named.values())
