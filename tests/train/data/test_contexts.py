"""Place and time, as a network reads them."""

from datetime import UTC, datetime

import numpy as np
import pytest

from monitor.common.place import Place
from monitor.models.context import context, part_of_day
from train.data.contexts import Contexts
from train.data.recording import Recording


def test_the_six_parts_of_the_day_follow_the_sun():
    vienna = Place(48.2, 16.4, 250)
    assert [
        part_of_day(vienna, datetime(2027, 5, 1, hour, 30, tzinfo=UTC))
        for hour in (0, 3, 8, 13, 18, 21)
    ] == list(range(6))
    assert context(vienna, datetime(2027, 5, 1, 13, tzinfo=UTC)).tolist() == pytest.approx(
        [1, 138.2 / 180, 196.4 / 360, 1, 0.05, 1, 0.6]
    )
    assert not context(None, datetime.now(UTC)).any()


def test_missing_metadata_is_drawn_from_the_species_and_any_may_be_hidden(tmp_path):
    rows = [
        Recording(tmp_path, "bird", place=place)
        for place in (None, Place(45, 0), Place(-45, 0), Place(0, 0))
    ]
    contexts = Contexts(rows, np.array([0, 0, 1, 0]), np.array([True, True, True, False]))
    drawn = contexts.for_training([0] * 200, 0.3, np.random.default_rng(0))
    assert set(map(tuple, drawn[:, :4].tolist())) == {(0, 0, 0, 0), (1, 0.75, 0.5, 0)}
    assert drawn[:, 0].mean() == pytest.approx(0.7, abs=0.1)
