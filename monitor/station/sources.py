"""From the `sources` of the settings to sources with names that are safe to publish."""

from collections.abc import Sequence
from pathlib import Path

from monitor.audio.feeds import Feed, Microphone, PacedFile, Stream, is_stream
from monitor.common.errors import SongpostError, UsageError
from monitor.pipeline.intervals import WindowPlan
from monitor.settings import Settings, SourceSettings
from monitor.station.clock import Clock
from monitor.station.folder import FolderSource
from monitor.station.live import LiveSource
from monitor.station.source import Source
from monitor.store.database import Store


def _kind(spec: str) -> str:
    if spec == "mic" or spec.startswith("mic:"):
        return "mic"
    if is_stream(spec):
        return "stream"
    if "://" in spec:
        raise UsageError(
            "a stream's address must begin with rtsp://, rtsps://, http:// or https://"
        )
    path = Path(spec).expanduser()
    if not path.exists():
        what = "a source" if "@" in spec else f"the source {spec!r}"  # it may be a mistyped URL
        raise SongpostError(
            f"{what} is no file or folder; give `mic`, `mic:NAME`, a URL, a folder or a file"
        )
    return "folder" if path.is_dir() else "file"


def named(sources: Sequence[SourceSettings]) -> dict[str, SourceSettings]:
    """An unnamed source is called after its kind: `mic`, `stream`, `stream-2`."""
    given = [source.name for source in sources if source.name]
    if len(set(given)) < len(given) or "replay" in given:
        raise UsageError("each source needs a name of its own, and `replay` is kept for replays")
    names: dict[str, SourceSettings] = {}
    for source in sources or [SourceSettings.model_validate("mic")]:
        kind = _kind(source.spec.get_secret_value())
        free = (
            kind if number == 1 else f"{kind}-{number}" for number in range(1, len(sources) + 2)
        )
        names[
            source.name or next(name for name in free if name not in names and name not in given)
        ] = source
    return names


def feed_of(source: SourceSettings) -> Feed | None:
    """None for a folder."""
    spec = source.spec.get_secret_value()
    kind = _kind(spec)
    if kind == "mic":
        return Microphone(spec[4:].strip(), max(source.channels, default=1))
    return {"stream": Stream(spec), "file": PacedFile(str(Path(spec).expanduser()))}.get(kind)


def build_sources(
    settings: Settings, window_plan: WindowPlan, clock: Clock, store: Store
) -> list[Source]:
    built: list[Source] = []
    for name, source in named(settings.sources).items():
        if feed := feed_of(source):
            built.append(LiveSource(name, feed, window_plan, clock, source.channels))
        elif source.channels:
            raise UsageError(f"{name}: `channels` cannot be chosen for a folder; remove it")
        else:
            folder = str(Path(source.spec.get_secret_value()).expanduser())
            built.append(FolderSource(name, folder, window_plan, settings.stated_zone, store))
    return built


def check_microphones(settings: Settings) -> None:
    """Fail at once where waiting cannot help. A microphone that is named may yet be plugged in."""
    specs = [source.spec.get_secret_value() for source in named(settings.sources).values()]
    if all(_kind(spec) == "mic" for spec in specs):
        devices = Microphone("", 1).devices()  # raises without PortAudio
        if not devices and specs == ["mic"]:
            raise SongpostError(
                "no microphone was found; plug one in, or name another source with --source"
            )
