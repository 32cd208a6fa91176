"""Fitting a whole manifest."""

import numpy as np
import pytest

from monitor.evaluation.calibration.calibration_set import CalibrationSet
from monitor.evaluation.calibration.fitting import fit
from monitor.evaluation.ranking import calibration_error
from monitor.models.bundle import Bundle
from monitor.models.model import sigmoid
from monitor.pipeline.cascade import average, calibrated_logits, may_leave
from tests.toys import bundle, entry


def test_fitting_calibrates_and_its_early_exits_hold_on_fresh_audio(tmp_path):
    bundle(
        tmp_path,
        [entry(tmp_path, name, [1, 1]) for name in "ab"],
        gates=[entry(tmp_path, "gate", [1])],
    )
    rng = np.random.default_rng(0)

    def calibration_set(count):
        logits = rng.normal(-3, 4, (count, 2))
        member_scores = sigmoid(0.5 * logits[:, None] + 1 + rng.normal(0, 0.2, (count, 2, 2)))
        return CalibrationSet(
            sigmoid(logits.max(axis=1) + rng.normal(0, 1, count)),
            member_scores,
            rng.random((count, 2)) < sigmoid(logits),
        )

    manifest, fresh = (
        fit(Bundle.load(tmp_path).manifest, calibration_set(6000)),
        calibration_set(20_000),
    )
    assert (manifest.exits[1].slope, manifest.exits[1].bias) == pytest.approx((2, -2), abs=0.2)
    threshold_logit = np.log(manifest.min_confidence / (1 - manifest.min_confidence))
    early, late = (
        calibrated_logits(
            average(fresh.member_scores[:, : ran + 1], manifest.weights), manifest.exits[ran]
        )
        - threshold_logit
        for ran in (0, 1)
    )
    leaving, passed = (
        may_leave(early, manifest.exits[0].margins),
        fresh.presence >= manifest.gate_threshold,
    )
    ours = (np.where(leaving[:, None], early, late) >= 0) & passed[:, None]
    assert (ours & (late >= 0)).sum() >= 0.98 * (late >= 0).sum()
    assert (ours & (late < 0)).sum() <= 0.02 * (late >= 0).sum()
    assert (passed & ~leaving).mean() < 0.2
    assert (
        calibration_error(sigmoid(late + threshold_logit)[late >= 0], fresh.ground_truth[late >= 0])
        < 0.02
    )
