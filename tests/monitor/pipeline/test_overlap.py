"""`--overlap`, for published models."""

import pytest

from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings
from tests.support import replay, songpost, write
from tests.toys import bundle, entry, hum


@pytest.fixture
def published(tmp_path):
    member = entry(tmp_path / "published", "only", [1, 0], window_s=3, pooling="max")
    return bundle(tmp_path / "published", [member])


@pytest.mark.parametrize("overlap_s", [0, 1, 1.5, 2.9])
def test_windows_begin_where_birdnets_do_and_each_counts_once(published, overlap_s):
    plan = Analyser(Settings(model=published, overlap_s=overlap_s)).window_plan
    (grid,) = plan.grids
    windows = [span for index in range(6) for span in plan.windows(grid, index, 8000)]
    hop = round((3 - overlap_s) * 8000)
    assert windows == [(begin, begin + 24_000) for begin in range(0, 228_000, hop)]


def test_an_interval_takes_the_best_of_its_overlapping_windows(tmp_path, published):
    # The loud second ends the second interval, whose one plain window is from 6 to 9 s.
    audio = write(tmp_path / "a.wav", hum(*[0.1] * 9, 0.9, *[0.1] * 5, seconds=1), 8000)
    plain = replay(audio, "--model", published)
    overlapping = replay(audio, "--model", published, "--overlap", 2)
    assert [bool(report["detections"]) for report in plain] == [False, False, True]
    assert [bool(report["detections"]) for report in overlapping] == [False, True, True]
    assert plain[0]["id"] != overlapping[0]["id"]


def test_an_overlap_that_cannot_apply_is_named(tmp_path, published, toy):
    audio = write(tmp_path / "a.wav", hum(0.9), 8000)
    refused = songpost("replay", audio, "--model", published, "--overlap", 3, status=2)
    assert "at most 2.9 s" in refused.stderr
    assert "keeps its own" in songpost("replay", audio, "--model", toy, "--overlap", 1).stderr
