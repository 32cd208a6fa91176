"""Starting and interrupting the analysis of an archive, for `replay` and `survey`."""

import logging
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from monitor.common.errors import SongpostError
from monitor.common.imports import importing
from monitor.common.processes import STOP_SIGNALS
from monitor.settings import Settings

if TYPE_CHECKING:
    from monitor.pipeline.analyser import Analyser

log = logging.getLogger(__name__)


def no_recordings(where: str) -> SongpostError:
    return SongpostError(
        f"no recordings in {where}; Songpost reads WAV, FLAC, MP3, Ogg, Opus and M4A"
    )


def load_analyser(settings: Settings, names: list[str], *, is_local: bool) -> "Analyser":
    """The model loads on another thread, beside the imports.

    A job that `is_local` runs on this machine as fast as it can, so a short one leaves the GPU alone.
    """
    from monitor.models.bundle import Bundle, find_bundle

    with importing(), ThreadPoolExecutor(1) as loader:
        bundle = loader.submit(Bundle.load, find_bundle(settings.model))
        from monitor.pipeline.analyser import Analyser
        from monitor.pipeline.device import is_short_job

        if settings.device == "auto" and is_local and is_short_job(names):
            settings = settings.model_copy(update={"device": "cpu"})
        analyser = loader.submit(lambda: Analyser(settings, bundle=bundle.result()).prepared())
        import_module("monitor.replay.planning")
    return analyser.result()


def check_failures(failures: list[str], files: int) -> None:
    """End with status 1 if there are any. Each has been named already."""
    if failures and files > 1:
        raise SongpostError(
            f"{len(failures)} of {files} files could not be read whole; they are named above"
        )
    if failures:
        sys.exit(1)


@contextmanager
def interruptible(*, resumes: bool) -> Iterator[None]:
    """Ctrl-C and SIGTERM unwind what is within, and end the command with status 130."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        log.warning("interrupted%s", "; the same command resumes" if resumes else "")
        sys.exit(130)
