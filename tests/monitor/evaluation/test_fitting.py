"""Fitting weights, calibration and shortcuts."""

import numpy as np
import pytest

from monitor.evaluation.early_exits import exit_margins
from monitor.evaluation.fitting import CalibrationSet, fit, member_weights
from monitor.evaluation.ranking import calibration_error
from monitor.models.bundle import Bundle
from monitor.models.model import sigmoid
from monitor.pipeline.cascade import average, calibrated_logits, may_leave
from tests.toys import bundle, entry


@pytest.mark.parametrize(("noise", "low", "high"), [(0.5, 0.7, 1.4), (4, 0, 0.3)])
def test_a_worse_member_gets_less_say(noise, low, high):
    rng = np.random.default_rng(0)
    logits = rng.normal(-1, 3, (3000, 2))
    member_scores = sigmoid(logits[:, None] + rng.normal(0, [[0.5], [noise]], (3000, 2, 2)))
    first, second = member_weights(member_scores, rng.random(logits.shape) < sigmoid(logits))
    assert low < second / first < high


def test_the_average_heeds_weights_and_passes_over_missing_votes():
    member_scores = np.array([[0.2, 0.2, np.nan], [0.8, np.nan, np.nan]], np.float32)
    np.testing.assert_allclose(average(member_scores, [1, 0.5, 9]), [0.4, 0.2, np.nan], rtol=1e-6)


def test_fitting_calibrates_and_its_shortcuts_hold_on_fresh_audio(tmp_path):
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
    line = np.log(manifest.min_confidence / (1 - manifest.min_confidence))
    early, late = (
        calibrated_logits(
            average(fresh.member_scores[:, : ran + 1], manifest.weights), manifest.exits[ran]
        )
        - line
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
    assert calibration_error(sigmoid(late + line)[late >= 0], fresh.truth[late >= 0]) < 0.02


@pytest.mark.parametrize("ranks_well", [True, False])
def test_faint_birds_go_on_if_the_first_member_ranks_them_badly(ranks_well):
    rng = np.random.default_rng(0)
    sure, faint = np.tile([9, -9, -9], (200, 1)), np.tile([-1, -2, -3], (200, 1))
    late = np.concatenate([sure, faint]).astype(np.float32)
    early = late if ranks_well else np.concatenate([sure, rng.permuted(faint, axis=1)])
    margins, _ = exit_margins([early, late], 1.0, np.ones(len(late), bool))
    leaving = may_leave(early - 1, margins)
    assert leaving[:200].all()
    assert set(leaving[200:]) == {ranks_well}
