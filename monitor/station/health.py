"""A station's health, in figures and in plain words."""

import shutil
from datetime import date, datetime, tzinfo
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from astral import Observer, sun

from monitor.audio.samples import Floats
from monitor.common.place import Place
from monitor.messages import Health, SourceHealth, utc_text
from monitor.store.history import QUARTER_S

if TYPE_CHECKING:
    from monitor.station.station import Channel, Station

FAULTS = {
    "silent": "sends only silence, so its microphone may be dead or muted",
    "clipping": "is clipping all the time, so its gain is too high or its microphone is faulty",
    "invalid": "sends samples that are not numbers",
}
BEHIND_S = 15


@lru_cache(maxsize=8)
def sun_times(place: Place | None, day: date, zone: tzinfo) -> dict[str, str]:
    """To the quarter hour, since exact times would give the place away. Polar days have none."""
    times = {}
    for name, event in (("sunrise", sun.sunrise), ("sunset", sun.sunset)) if place else ():
        try:
            moment = event(Observer(*(place or (0, 0))[:2]), day, tzinfo=zone)
        except ValueError:
            continue
        times[name] = utc_text(round(moment.timestamp() / QUARTER_S) * QUARTER_S)
    return times


def level_dbfs(samples: Floats) -> float:
    """Of the sound, without any offset; -120 for none."""
    level = (
        float(np.nan_to_num(samples, posinf=0, neginf=0).clip(-8, 8).std(axis=0).max())
        if samples.size
        else 0
    )
    return round(20 * float(np.log10(max(level, 1e-6))), 1)


def _source(channel: "Channel", interval_s: float) -> SourceHealth:
    source, recent = channel.source, channel.source.recent(0.5)
    return SourceHealth.model_validate(
        {
            "name": source.name,
            "state": source.state,
            "problem": source.problem,
            "restarts": source.restarts,
            "signal": channel.signal if source.state == "listening" else None,
            "level_dbfs": level_dbfs(recent.samples) if recent else None,
            "lag_s": round(max(0, source.lag_s - interval_s), 1),
            "lost_s": round(channel.effort.totals["lost"], 1),
        }
    )


def problems(station: "Station") -> list[str]:
    """Cheap enough to ask at every turn, so that a change is published at once."""
    found = []
    for channel in station.channels:
        source = channel.source
        if source.problem:
            found.append(f"{source.name}: {source.problem}")
        elif source.state == "listening" and channel.signal in FAULTS:
            found.append(f"{source.name} {FAULTS[channel.signal]}")
        if source.is_live and source.lag_s - station.analyser.window_plan.reach_s > BEHIND_S:
            found.append(f"{source.name}: analysis is slower than the audio, so some is being lost")
    outbox, analyser = station.outbox, station.analyser
    conditions = {
        "the disk is full or failing, so reports are published without being stored": outbox.problem,
        "the disk is nearly full, so clips are being removed": not outbox.problem
        and station.clips.short_bytes > 0,
        f"{outbox.dropped} reports and summaries were never stored": outbox.dropped,
        "the clock is unset or has jumped, so times are doubtful": station.clock.is_doubtful,
        "the gate missed birds here and has opened wider": analyser.cascade.gate_threshold
        < analyser.manifest.gate_threshold,
    }
    found += [text for text, holds in conditions.items() if holds]
    return found + [
        text
        for text in (
            station.publisher.problem,
            analyser.model.problem,
            analyser.species_filter.problem,
            analyser.species_filter.advice,
        )
        if text
    ]


def health_of(station: "Station") -> Health:
    settings, now_s, found = station.settings, station.clock.wall_s(), problems(station)
    return Health.model_validate(
        {
            "station": settings.station,
            "time": utc_text(now_s),
            "time_doubtful": station.clock.is_doubtful,
            "status": "degraded" if found else "ok",
            "problems": found,
            "sources": [
                _source(channel, station.analyser.window_plan.interval_s)
                for channel in station.channels
            ],
            "backlog": station.outbox.backlog,
            "disk_free_mb": shutil.disk_usage(station.outbox.store.folder).free // 10**6,
            "model": station.analyser.manifest.name,
            "provider": station.analyser.model.provider,
            "gate": station.audit.health(),
            "clips_withheld": station.clips.withheld,
            "clips_dropped": station.clips.dropped,
            "timezone": station.zone.key,
            **sun_times(
                settings.place, datetime.fromtimestamp(now_s, station.zone).date(), station.zone
            ),
        }
    )
