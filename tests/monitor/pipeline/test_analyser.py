"""Audio and settings that an analyser must not be misled by."""

import numpy as np
import pytest

from monitor.common.errors import UsageError
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings
from tests.toys import analyse, bundle, confidences, hum


@pytest.mark.parametrize(
    "wave", [np.zeros(40_000), np.full(40_000, 0.9), np.full(40_000, np.nan), np.sign(hum(1))]
)
def test_a_dead_microphone_names_nothing(toy, wave):
    (report,) = analyse(
        wave.astype(np.float32), 8000, Settings(model=toy, exhaustive=True, min_confidence=0)
    )
    assert (report.detections, report.presence) == ([], 0)


def test_a_stray_nan_does_not_hide_a_bird(toy):
    wave = hum(0.8)
    wave[[100, 200]] = np.nan, np.inf
    assert confidences(analyse(wave, 8000, Settings(model=toy))) == [{"Eurasian Blackbird": 0.8}]


def test_a_calibrated_bundle_refuses_another_interval(tmp_path):
    assert len(analyse(hum(0.8), 8000, Settings(model=bundle(tmp_path / "a"), interval_s=2))) == 3
    with pytest.raises(UsageError, match="calibrated for intervals of 5 s"):
        Analyser(Settings(model=bundle(tmp_path / "b", calibrated=True), interval_s=2))
