"""Checks of an installation, from the microphone to the broker. Each returns what it found."""

import secrets
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from paho.mqtt.reasoncodes import ReasonCode

from monitor.audio.decode import Block
from monitor.audio.feeds import Microphone
from monitor.audio.files import recordings_in
from monitor.audio.synthetic import RATE_HZ, verse
from monitor.common.errors import SongpostError
from monitor.models.sessions import CUDA
from monitor.mqtt.connection import Broker
from monitor.mqtt.embedded import is_listening
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.features import signal_fault
from monitor.pipeline.intervals import Grid, Origin, WindowPlan
from monitor.pipeline.recordings import cut
from monitor.settings import Settings, SourceSettings
from monitor.station.clock import Clock
from monitor.station.health import FAULTS, level_dbfs
from monitor.station.live import OPENING_S
from monitor.station.sources import feed_of, named
from monitor.store.database import check_version

LEAST_FREE_MB = 200


def _devices() -> str:
    return "; ".join(Microphone("", 1).devices() or ["none found"])


def _source(source: SourceSettings) -> str:
    feed = feed_of(source)
    if feed is None:
        return f"a folder with {sum(1 for _ in recordings_in(str(Path(source.spec.get_secret_value()).expanduser())))} recordings"
    timer = threading.Timer(OPENING_S, feed.abort)
    timer.start()
    try:
        blocks = list(islice(feed.blocks(), 10))
    finally:
        timer.cancel()
    second = Block(np.concatenate([block.samples for block in blocks]), blocks[0].rate_hz)
    interval = next(
        cut([second], Origin("doctor", "doctor"), WindowPlan(5, frozenset([Grid(5, 5)])))
    )
    if fault := signal_fault(interval):
        raise SongpostError(f"it {FAULTS[fault]}")
    return f"{second.rate_hz} Hz, {second.samples.shape[1]} channels, level {level_dbfs(second.samples)} dBFS"


def _model(settings: Settings) -> str:
    analyser = Analyser(settings)
    manifest = analyser.manifest
    intervals = list(
        cut(
            [Block(verse(number), RATE_HZ) for number in range(4)],
            Origin("doctor", "doctor"),
            analyser.window_plan,
        )
    )
    list(analyser.scored(intervals[:1], exhaustive=True))
    began_s = time.monotonic()
    list(analyser.scored(intervals, exhaustive=True))
    speed = sum(each.duration_s for each in intervals) / (time.monotonic() - began_s)
    if analyser.species_filter.advice:
        raise SongpostError(analyser.species_filter.advice)
    if analyser.model.problem:
        raise SongpostError(f"{analyser.model.problem}; to do without it, use --device cpu")
    device = "GPU" if analyser.model.provider == CUDA else "CPU"
    return f"{manifest.name}, {len(manifest.labels)} species, {speed:.0f} times real time at full effort, on the {device}"


def _broker(settings: Settings) -> str:
    broker = Broker.of(settings.mqtt)
    if not settings.mqtt.url and not is_listening(broker.port):
        return f"none at {broker}, so `songpost run` will start its own there"
    topic, token = f"songpost/{settings.station}/doctor", secrets.token_hex(4)
    answers: dict[int, ReasonCode] = {}
    with closing(broker.connect(f"songpost-doctor-{token}")) as connection:
        connection.publish([(topic, f'"{token}"')], answers)
    if answers[0].is_failure:
        raise SongpostError(
            f"{broker} refuses {topic} ({answers[0]}); let this user write songpost/{settings.station}/#"
        )
    return f"{broker} takes our messages" + (
        "" if connection.is_v5 else ", over MQTT 3.1.1, which does not tell of a denied topic"
    )


def _clock(settings: Settings) -> str:
    now = datetime.now(settings.station_zone)
    if Clock().is_doubtful:
        raise SongpostError(f"it says {now:%Y-%m-%d}; set it, or turn on NTP")
    return f"{now:%Y-%m-%d %H:%M} in {settings.station_zone.key}"


def _disk(settings: Settings) -> str:
    folder = settings.data_folder().absolute()
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    free_mb = shutil.disk_usage(existing).free // 10**6
    check_version(folder)
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise SongpostError(
            f"cannot write in {existing} ({error.strerror}); choose another --data-dir"
        ) from None
    if free_mb < LEAST_FREE_MB:
        raise SongpostError(
            f"only {free_mb} MB are free for {folder}; make room, or choose another --data-dir"
        )
    return f"{free_mb / 1000:.1f} GB free for {folder}"


def _dashboard(settings: Settings) -> str:
    from monitor.dashboard.server import check_access

    check_access(settings.dashboard)
    return (
        f"{settings.dashboard.host}:{settings.dashboard.port}"
        if settings.dashboard.enabled
        else "off"
    )


def checks(settings: Settings) -> Iterator[tuple[str, Callable[[], str]]]:
    if all(source.spec.get_secret_value().startswith("mic") for source in settings.sources):
        yield "microphones", _devices
    try:
        yield from (
            (f"source {name}", partial(_source, source))
            for name, source in named(settings.sources).items()
        )
    except SongpostError:
        yield "sources", lambda: str(named(settings.sources))
    for check in (_model, _broker, _clock, _disk, _dashboard):
        yield check.__name__.strip("_"), partial(check, settings)
