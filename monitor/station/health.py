"""A station's health. Each part reports its own problems, and they are only collected here."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

from monitor import topics
from monitor.messages import Health, utc_text
from monitor.mqtt.publisher import Publisher
from monitor.pipeline.analyser import Analyser
from monitor.station.audit import Audit
from monitor.station.clips import ClipKeeper
from monitor.station.clock import Clock
from monitor.station.outreach import Outreach
from monitor.station.sun import sun_times
from monitor.station.tracking import TrackedSource
from monitor.store.outbox import Outbox

PUBLISH_EVERY_S = 30


@dataclass
class HealthMonitor:
    analyser: Analyser
    tracked: Sequence[TrackedSource]
    outbox: Outbox
    publisher: Publisher
    clips: ClipKeeper
    audit: Audit
    outreach: Outreach
    clock: Clock
    zone: ZoneInfo
    _published_state: object = field(default=None, init=False)
    _published_s: float = field(default=0.0, init=False)
    _turned_s: float | None = field(default=None, init=False)

    @property
    def stalled_s(self) -> float:
        """The time since the station's loop last turned, or 0 before its first turn."""
        return 0.0 if self._turned_s is None else self.clock.steady_s() - self._turned_s

    def problems(self) -> list[str]:
        """Cheap enough to ask at every turn, so that a change is published at once."""
        found = [
            *(problem for source in self.tracked for problem in source.problems()),
            *self.outbox.problems(),
            None if self.outbox.write_error else self.clips.problem,  # both tell of the disk
            self.clock.problem,
            self.audit.problem,
            self.publisher.problem,
            self.publisher.namesake.problem if self.publisher.namesake else None,
            *self.outreach.problems(),
            self.analyser.model.problem,
            self.analyser.species_filter.problem,
            self.analyser.species_filter.advice,
        ]
        return [problem for problem in found if problem]

    def message(self) -> Health:
        settings = self.analyser.settings
        interval_s = self.analyser.window_plan.interval_s
        now_s = self.clock.wall_s()
        today = datetime.fromtimestamp(now_s, self.zone).date()
        sun = sun_times(settings.place, today, self.zone)
        problems = self.problems()
        return Health(
            station=settings.station,
            time=utc_text(now_s),
            time_doubtful=self.clock.is_doubtful,
            status="degraded" if problems else "ok",
            problems=problems,
            notes=self.analyser.species_filter.notes,
            sources=[source.health(interval_s) for source in self.tracked],
            backlog=self.outbox.backlog,
            disk_free_mb=shutil.disk_usage(self.outbox.store.folder).free // 10**6,
            model=self.analyser.manifest.name,
            provider=self.analyser.model.provider,
            gate=self.audit.health(),
            broker=self.publisher.broker_health,
            clips_withheld=self.clips.withheld,
            clips_dropped=self.clips.dropped,
            timezone=self.zone.key,
            sunrise=sun.get("sunrise"),
            sunset=sun.get("sunset"),
        )

    def publish(self) -> None:
        topic = topics.of_station(self.analyser.settings.station, "health")
        self.publisher.retain(topic, self.message().model_dump_json())

    def publish_if_due(self) -> None:
        """On a change of a problem, a source's state or the broker, and otherwise now and then."""
        source_states = [(each.source.state, each.signal) for each in self.tracked]
        state = (self.problems(), source_states, self.publisher.broker_health)
        now_s = self.clock.steady_s()
        self._turned_s = now_s
        if state != self._published_state or now_s - self._published_s > PUBLISH_EVERY_S:
            self._published_state = state
            self._published_s = now_s
            self.publish()
