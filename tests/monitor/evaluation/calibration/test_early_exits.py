"""The exits' margins."""

import numpy as np
import pytest

from monitor.evaluation.calibration.early_exits import exit_margins
from monitor.pipeline.cascade import may_leave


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
