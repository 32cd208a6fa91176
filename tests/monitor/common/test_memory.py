"""Freed memory goes back to the system."""

import platform

import psutil
import pytest

from monitor.common.memory import return_freed_memory


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc keeps freed memory so")
def test_holes_in_the_heap_are_returned():
    blocks = [b"x" * (60_000) + bytes([number % 256]) for number in range(800)]
    kept = blocks[::20]
    del blocks
    before = psutil.Process().memory_info().rss
    return_freed_memory()
    assert before - psutil.Process().memory_info().rss > 20e6
    assert len(kept) == 40
