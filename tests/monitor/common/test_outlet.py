"""Writing to a pipe that nobody reads."""

import os
import threading

from monitor.common import outlet
from monitor.common.outlet import Outlet
from tests.support import until


def test_lines_are_dropped_and_counted_instead_of_waited_for(monkeypatch):
    monkeypatch.setattr(outlet, "MOST_WAITING_LINES", 10)
    reading, writing = os.pipe()
    dropped = []
    read = []
    with os.fdopen(reading) as source, os.fdopen(writing, "w") as sink:
        out = Outlet(sink, dropped.append)
        for _ in range(1000):
            out.write("x" * 1000)
        reader = threading.Thread(target=lambda: read.extend(source))
        reader.start()
        until(lambda: dropped and len(read) + sum(dropped) == 1000)
        sink.close()
        reader.join()
    assert set(read) == {"x" * 1000 + "\n"}
