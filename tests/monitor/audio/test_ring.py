"""The ring buffer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.audio.ring import RingBuffer


@given(st.integers(1, 50), st.lists(st.integers(0, 80), min_size=1))
def test_the_ring_holds_the_latest_samples(capacity, sizes):
    ring, everything = RingBuffer(capacity, 1), np.arange(sum(sizes), dtype=np.float32)[:, None]
    for size in sizes:
        ring.write(everything[ring.written :][:size])
        np.testing.assert_array_equal(
            ring.read(ring.oldest, ring.written), everything[: ring.written][-capacity:]
        )
    with pytest.raises(IndexError):
        ring.read(ring.oldest - 1, ring.written)
