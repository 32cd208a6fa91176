"""Which recordings a bundle is fitted on."""

import numpy as np

from export.checkpoints import Trained
from export.held_out import choose_held_out
from train.run import Run


def members(run, *folds):
    first = run.plan.recipe.members[0]
    return [Trained(run, first.model_copy(update={"fold": fold}), "any", True) for fold in folds]


def test_members_of_one_fold_are_calibrated_on_that_fold(plan, tmp_path):
    run = Run(tmp_path, plan)
    held_out = choose_held_out(members(run, 1, 1))
    assert held_out.is_unseen
    np.testing.assert_array_equal(held_out.usable, run.folds == 1)


def test_labels_that_any_member_learnt_from_never_calibrate(plan, tmp_path, caplog):
    run = Run(tmp_path, plan)
    held_out = choose_held_out(members(run, 0, 1))
    assert not held_out.is_unseen
    assert "uncalibrated" in caplog.text
    np.testing.assert_array_equal(held_out.usable, run.folds == 0)
