"""Checks of an installation, from the microphone to the broker. Each returns what it found."""

import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import datetime
from functools import partial
from itertools import islice

import numpy as np
from paho.mqtt.reasoncodes import ReasonCode

from monitor import topics
from monitor.audio.decode import Block
from monitor.audio.feeds import list_microphones
from monitor.audio.files import recordings_in
from monitor.audio.samples import level_dbfs
from monitor.audio.synthetic import RATE_HZ, verse
from monitor.common.errors import SongpostError
from monitor.mqtt import limits
from monitor.mqtt.broker import Broker
from monitor.mqtt.connection import connect
from monitor.mqtt.embedded import needs_embedded
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.features import signal_fault
from monitor.pipeline.intervals import Grid, Origin, WindowPlan
from monitor.pipeline.recordings import cut
from monitor.settings import Settings, SourceSettings
from monitor.station.alerts.troubles import LEAST_FREE_MB
from monitor.station.clock import Clock
from monitor.station.live import OPENING_S
from monitor.station.source_specs import by_name, feed_of, path_of
from monitor.station.tracking import SIGNAL_FAULTS
from monitor.store.garbled import check_reports
from monitor.store.integrity import FILE, check_store

SAMPLED_BLOCKS = 10  # about a second
ORIGIN = Origin("doctor", "doctor")

Check = Callable[[], str]  # raises SongpostError for a problem


def _microphones() -> str:
    return "; ".join(list_microphones() or ["none found"])


def check_source(
    source: SourceSettings,
    sampled_blocks: int = SAMPLED_BLOCKS,
    on_block: Callable[[Block], object] = lambda _: None,
) -> str:
    """Listens for a moment, and says what it heard."""
    feed = feed_of(source)
    if feed is None:
        recordings = list(recordings_in(str(path_of(source))))
        return f"a folder with {len(recordings)} recordings"
    blocks = []
    with feed.aborted_after(OPENING_S):
        for block in islice(feed.blocks(), sampled_blocks):
            blocks.append(block)
            on_block(block)
    heard = Block(np.concatenate([block.samples for block in blocks]), blocks[0].rate_hz)
    interval = next(cut([heard], ORIGIN, WindowPlan(5, frozenset([Grid(5, 5)]))))
    if fault := signal_fault(interval):
        raise SongpostError(f"it {SIGNAL_FAULTS[fault]}")
    return f"{heard.rate_hz} Hz, {heard.channels} channels, level {level_dbfs(heard.samples)} dBFS"


def _speed(analyser: Analyser) -> float:
    """As a multiple of real time, with every member run on every interval."""
    blocks = [Block(verse(number), RATE_HZ) for number in range(4)]
    intervals = list(cut(blocks, ORIGIN, analyser.window_plan))
    list(analyser.scored(intervals[:1], exhaustive=True))  # loads the networks
    began_s = time.monotonic()
    list(analyser.scored(intervals, exhaustive=True))
    return sum(each.duration_s for each in intervals) / (time.monotonic() - began_s)


def _model(settings: Settings) -> str:
    analyser = Analyser(settings)
    speed = _speed(analyser)
    problems = list(filter(None, [analyser.species_filter.advice, analyser.model.problem]))
    if problems:
        raise SongpostError("; also, ".join(problems))
    device = "GPU" if analyser.on_gpu else "CPU"
    return (
        f"{analyser.manifest.name}, {len(analyser.manifest.labels)} species, "
        f"{speed:.0f} times real time at full effort, on the {device}"
    )


def _broker(settings: Settings) -> str:
    broker = Broker.of(settings.mqtt)
    if needs_embedded(broker):
        return f"none at {broker}, so `songpost run` will start its own there; {limits.EMBEDDED}"
    topic = topics.of_station(settings.station, "doctor")
    token = secrets.token_hex(4)
    answers: dict[int, ReasonCode] = {}
    with closing(connect(broker, f"songpost-doctor-{token}")) as connection:
        connection.publish([(topic, f'"{token}"')], answers)
    if answers[0].is_failure:
        own_topics = topics.of_station(settings.station, "#")
        raise SongpostError(
            f"{broker} refuses {topic} ({answers[0]}); let this user write {own_topics}"
        )
    return "; note: ".join(
        [f"{broker} takes our messages", *limits.broker_health(connection).limits]
    )


def _clock(settings: Settings) -> str:
    now = datetime.now(settings.station_zone)
    if Clock().is_doubtful:
        raise SongpostError(f"it says {now:%Y-%m-%d}; set it, or turn on NTP")
    return f"{now:%Y-%m-%d %H:%M} in {settings.station_zone.key}"


def _store(settings: Settings) -> str:
    folder = settings.data_folder().absolute()
    check_store(folder)
    if not (folder / FILE).exists():
        return f"none yet in {folder}"
    return f"{folder / FILE} is whole and writable, with {check_reports(folder)} reports"


def _disk(settings: Settings) -> str:
    folder = settings.data_folder().absolute()
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    free_mb = shutil.disk_usage(existing).free // 10**6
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


def _fail(error: SongpostError) -> str:
    raise error


def checks(settings: Settings) -> Iterator[tuple[str, Check]]:
    """Each check with its name, in the order in which audio passes through a station."""
    if all(source.spec.get_secret_value().startswith("mic") for source in settings.sources):
        yield "microphones", _microphones
    try:
        sources = by_name(settings.sources)
    except SongpostError as error:
        sources = {}
        yield "sources", partial(_fail, error)
    for name, source in sources.items():
        yield f"source {name}", partial(check_source, source)
    yield "model", partial(_model, settings)
    yield "broker", partial(_broker, settings)
    yield "clock", partial(_clock, settings)
    yield "store", partial(_store, settings)
    yield "disk", partial(_disk, settings)
