"""Starting quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Pause the garbage collector, which would spend a fifth of a short run on the imports."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
