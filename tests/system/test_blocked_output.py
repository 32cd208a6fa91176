"""`songpost run` when nothing reads what it prints."""

import os
import subprocess
from contextlib import suppress

from tests.support import SONGPOST, write
from tests.system.support import configured, stored
from tests.toys import hum


def test_a_full_pipe_stops_neither_the_listening_nor_the_end(tmp_path, broker, toy):
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with suppress(BlockingIOError):
        while True:
            os.write(writing, b"x" * 4096)
    os.set_blocking(writing, True)
    settings = configured(
        tmp_path,
        sources=str(write(tmp_path / "a.wav", hum(0.8, seconds=2), 8000)),
        model=toy,
        interval_s=1,
        mqtt=broker.url,
        dashboard={"port": 0},
        data_dir="data",
    )
    with os.fdopen(reading), os.fdopen(writing, "w") as full:
        command = [*SONGPOST, "run", *settings]
        subprocess.run(command, stdout=full, stderr=full, check=True, timeout=90)
    assert len(stored(tmp_path / "data")) == 2
