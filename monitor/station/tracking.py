"""What a station knows of each source: its effort, its signal and its problems."""

from dataclasses import dataclass

from monitor.audio.samples import level_dbfs
from monitor.messages import Report, SourceHealth
from monitor.pipeline.cascade import Scored
from monitor.station.effort import EffortLog
from monitor.station.source import Source, TimedInterval

SIGNAL_FAULTS = {
    "silent": "sends only silence, so its microphone may be dead or muted",
    "clipping": "is clipping all the time, so its gain is too high or its microphone is faulty",
    "invalid": "sends samples that are not numbers",
}
TOO_SLOW = "analysis is slower than the audio, so some is being lost"
LEVEL_OVER_S = 0.5


@dataclass
class TrackedSource:
    source: Source
    effort: EffortLog
    signal: str | None = None  # of the latest interval: `ok`, or one of SIGNAL_FAULTS
    detections: int = 0

    def record(self, timed: TimedInterval, item: Scored, report: Report) -> None:
        """Account for an interval that has been analysed."""
        self.effort.record(timed, report)
        self.signal = item.fault or "ok"
        self.detections += len(report.detections)

    def problems(self) -> list[str]:
        source = self.source
        found = []
        if source.problem:
            found.append(f"{source.name}: {source.problem}")
        elif source.state == "listening" and self.signal in SIGNAL_FAULTS:
            found.append(f"{source.name} {SIGNAL_FAULTS[self.signal]}")
        if source.is_falling_behind:
            found.append(f"{source.name}: {TOO_SLOW}")
        return found

    def health(self, interval_s: float) -> SourceHealth:
        source = self.source
        recent = source.recent(LEVEL_OVER_S)
        return SourceHealth.model_validate(
            {
                "name": source.name,
                "state": source.state,
                "problem": source.problem,
                "restarts": source.restarts,
                "signal": self.signal if source.state == "listening" else None,
                "level_dbfs": level_dbfs(recent.samples) if recent else None,
                "lag_s": round(max(0, source.lag_s - interval_s), 1),
                "lost_s": round(self.effort.totals["lost"], 1),
            }
        )
