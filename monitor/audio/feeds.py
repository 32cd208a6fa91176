"""Feeds of live audio: a microphone, or a file at its own pace. `streams` has network streams.

A feed only gives blocks of samples. `monitor.station.live` makes a station's source of one, by
timing its audio and by reopening it when it fails.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO, Any

import numpy as np

from monitor.audio import portaudio
from monitor.audio.decode import AudioFile, Block
from monitor.audio.pacing import paced
from monitor.audio.portaudio import Pin
from monitor.common.errors import SongpostError

STALL_S = 6.0  # without audio, before a source is down
BLOCK_S = 0.1
BLOCKS_BETWEEN_TWIN_CHECKS = 20


class Feed:
    """`blocks` opens the source anew. It raises SongpostError on a fault, and ends only if finite."""

    is_finite = False
    may_send_old_audio = False  # as it opens
    file: str | None = None
    edition = ""  # of a finite feed, once it is open: it changes when its file is replaced

    def blocks(self) -> Iterator[Block]:
        raise NotImplementedError

    def abort(self) -> None:
        """From another thread: make `blocks` give up, where it cannot time out by itself."""

    @contextmanager
    def aborted_after(self, patience_s: float) -> Iterator[None]:
        timer = threading.Timer(patience_s, self.abort)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


def _kill(process: "subprocess.Popen[bytes]") -> None:
    if process.returncode is not None:
        return
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


class Microphone(Feed):
    """Read through a child process, which runs `portaudio`. An empty name is the default device."""

    def __init__(self, name: str, channels: int) -> None:
        self.has_twin = False  # the settings name another like it
        self.pin: Pin | None = None  # once it has had a twin, only this one will do
        self.on_pin: Callable[[Pin], None] = lambda _: None
        self._name = name
        self._channels = channels
        self._process: subprocess.Popen[bytes] | None = None

    @contextmanager
    def _started(self, arguments: list[str]) -> Iterator[tuple[dict[str, Any], IO[bytes]]]:
        """The child's first line, which is JSON, and the pipe that holds the rest."""
        # A new process also sees devices that were plugged in since the last one started.
        process = self._process = subprocess.Popen(
            [sys.executable, "-P", portaudio.__file__, *arguments],
            env={"PA_ALSA_PLUGHW": "1", **os.environ},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert process.stdout
        try:
            header = json.loads(process.stdout.readline() or b"{}")
            if "error" in header:
                raise SongpostError(header["error"])
            yield header, process.stdout
        finally:
            _kill(process)
            process.stdout.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)

    def devices(self) -> list[str] | None:
        """None if the sound system does not answer."""
        with self.aborted_after(STALL_S), self._started([]) as (header, _):
            return list(header["devices"]) if header else None

    def _pin_to(self, pin: Pin) -> None:
        if not self.pin:
            self.pin = pin
            self.on_pin(pin)

    def blocks(self) -> Iterator[Block]:
        twins = json.dumps({"has_twin": self.has_twin, "pin": self.pin})
        with self._started([self._name, str(self._channels), twins]) as (header, pipe):
            if not header:
                raise SongpostError("the sound system does not answer; restart it")
            rate_hz = header["rate_hz"]
            frames = round(portaudio.BLOCK_S * rate_hz)
            size_bytes = frames * self._channels * np.dtype(np.float32).itemsize
            if header["has_twin"]:
                self._pin_to(Pin(*header["pin"]))
            for number in count():
                data = pipe.read(size_bytes)
                if len(data) < size_bytes:
                    break
                is_check_due = not self.pin and number % BLOCKS_BETWEEN_TWIN_CHECKS == 0
                if is_check_due and portaudio.has_twin_card(header["name"]):
                    self._pin_to(Pin(*header["pin"]))
                samples = np.frombuffer(data, np.float32).reshape(frames, self._channels)
                yield Block(samples, rate_hz)
        raise SongpostError("the microphone stopped sending audio, or dropped some")

    def abort(self) -> None:
        if self._process:
            _kill(self._process)


def list_microphones() -> list[str] | None:
    """Their names, or None if the sound system does not answer."""
    return Microphone("", 1).devices()


class PacedFile(Feed):
    is_finite = True

    def __init__(self, name: str) -> None:
        self.file = name

    def blocks(self) -> Iterator[Block]:
        with AudioFile(Path(self.file or "")) as file:
            status = file.path.stat()
            self.edition = f"{status.st_size}/{status.st_mtime_ns}"
            yield from as_if_live(file.blocks())


def as_if_live(blocks: Iterable[Block]) -> Iterator[Block]:
    """Recorded audio in small pieces, each when a microphone would have had it."""
    pieces = (piece for block in blocks for piece in block.pieces(BLOCK_S))
    return paced(pieces, lambda piece: piece.gap_s + piece.duration_s)
