"""Helpers that tests and benchmarks share. Those that need torch are in `training`."""

from tests.support.audio import corpus_rows, song, synthetic_song, write
from tests.support.clients import Listener, request
from tests.support.commands import SONGPOST, isolated, replay, songpost
from tests.support.needs import BIRDNET, CORPUS, ROOT, SHARED, birdnet, need, program, root, shared
from tests.support.servers import Mosquitto, Process, Pulse, free_port, is_open, until

__all__ = [
    "BIRDNET",
    "CORPUS",
    "ROOT",
    "SHARED",
    "SONGPOST",
    "Listener",
    "Mosquitto",
    "Process",
    "Pulse",
    "birdnet",
    "corpus_rows",
    "free_port",
    "is_open",
    "isolated",
    "need",
    "program",
    "replay",
    "request",
    "root",
    "shared",
    "song",
    "songpost",
    "synthetic_song",
    "until",
    "write",
]
