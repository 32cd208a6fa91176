"""From the `sources` of the settings to running sources, with names that are safe to publish."""

from collections.abc import Collection, Sequence
from itertools import count
from pathlib import Path
from typing import Literal

from monitor.audio.feeds import Feed, Microphone, PacedFile, list_microphones
from monitor.audio.portaudio import Pin, model_of
from monitor.audio.streams import Stream, is_stream
from monitor.common.errors import SongpostError, UsageError
from monitor.common.files import user_path
from monitor.common.network import environment_allows_cleartext, how_to_allow_cleartext
from monitor.pipeline.intervals import WindowPlan
from monitor.settings import Settings, SourceSettings
from monitor.settings.sources import described_sites, is_address, is_microphone
from monitor.station.clock import Clock
from monitor.station.folder import FolderSource
from monitor.station.live import LiveSource
from monitor.station.played import Played
from monitor.station.source import Source
from monitor.store import names
from monitor.store.database import Store


def path_of(source: SourceSettings) -> Path:
    """For a file or a folder."""
    return user_path(source.spec.get_secret_value())


def kind_of(source: SourceSettings) -> Literal["mic", "stream", "folder", "file"]:
    spec = source.spec.get_secret_value()
    if is_microphone(spec):
        return "mic"
    if is_stream(spec):
        return "stream"
    if is_address(spec):
        raise UsageError(
            "a stream's address must begin with rtsp://, rtsps://, http:// or https://"
        )
    path = path_of(source)
    if not path.exists():
        may_hold_password = "@" in spec
        what = "a source" if may_hold_password else f"the source {spec!r}"
        raise SongpostError(
            f"{what} is no file or folder; give `mic`, `mic:NAME`, a URL, a folder or a file"
        )
    return "folder" if path.is_dir() else "file"


def unused_name(kind: str, used: Collection[str]) -> str:
    if kind not in used:
        return kind
    numbered = (f"{kind}-{number}" for number in count(2))
    return next(name for name in numbered if name not in used)


def by_name(sources: Sequence[SourceSettings]) -> dict[str, SourceSettings]:
    """An unnamed source is called after its kind: `stream`, `stream-2`. No source means `mic`."""
    given = [source.name for source in sources if source.name]
    if len(set(given)) < len(given) or "replay" in given:
        raise UsageError("each source needs a name of its own, and `replay` is kept for replays")
    named: dict[str, SourceSettings] = {}
    for source in sources or [SourceSettings.model_validate("mic")]:
        kind = kind_of(source)
        name = source.name or unused_name(kind, {*given, *named})
        named[name] = source
    return named


def _device_name(source: SourceSettings) -> str:
    return source.spec.get_secret_value().partition(":")[2].strip()


def _stream(source: SourceSettings) -> Stream:
    stream = Stream(source.spec.get_secret_value(), source.ca_file)
    is_allowed = source.allow_cleartext or environment_allows_cleartext("sources")
    if stream.exposes_password and not is_allowed:
        raise UsageError(
            f"the password of {source.name or 'a stream'} would cross the network in clear; "
            f"use rtsps:// or https://, or {how_to_allow_cleartext('sources')}"
        )
    return stream


def _guard_against_twins(
    microphone: Microphone, source: SourceSettings, settings: Settings, store: Store
) -> None:
    """Once a microphone has had a twin, the store remembers which of them it is."""
    own = _device_name(source)
    devices = {_device_name(each) for each in settings.sources if kind_of(each) == "mic"}
    microphone.has_twin = bool(own) and any(
        model_of(other) == model_of(own) for other in devices - {own}
    )
    if not own:  # the default microphone is whichever the machine says
        return
    subject = f"microphone/{own}"
    if remembered := names.recall(store, subject):
        microphone.pin = Pin(**remembered)
    microphone.on_pin = lambda pin: names.remember(store, subject, pin._asdict())


def feed_of(source: SourceSettings) -> Feed | None:
    """None for a folder."""
    match kind_of(source):
        case "mic":
            return Microphone(_device_name(source), max(source.channels, default=1))
        case "stream":
            return _stream(source)
        case "file":
            return PacedFile(str(path_of(source)))
        case "folder":
            return None


def build_sources(
    settings: Settings, window_plan: WindowPlan, clock: Clock, store: Store
) -> list[Source]:
    built: list[Source] = []
    sites = described_sites(settings.sources)
    for name, given in by_name(settings.sources).items():
        source = given.model_copy(update={"channels": given.channels or settings.channels})
        site = sites.get(source.site.name) if source.site else None
        feed = feed_of(source)
        if isinstance(feed, Microphone):
            _guard_against_twins(feed, source, settings, store)
        if feed:
            played = Played(store, settings.station, name)
            built.append(LiveSource(name, feed, window_plan, clock, source.channels, site, played))
        else:
            folder = str(path_of(source))
            zone = (site and site.zone) or settings.stated_zone
            built.append(
                FolderSource(name, folder, window_plan, zone, store, source.channels, site)
            )
    return built


def check_microphones(settings: Settings) -> None:
    """Fail at once where waiting cannot help. A microphone that is named may yet be plugged in."""
    sources = by_name(settings.sources).values()
    if all(kind_of(source) == "mic" for source in sources):
        devices = list_microphones()  # raises without PortAudio
        specs = [source.spec.get_secret_value() for source in sources]
        if not devices and specs == ["mic"]:
            raise SongpostError(
                "no microphone was found; plug one in, or name another source with --source"
            )
