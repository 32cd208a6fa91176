"""Accounting for every second of a source: analysed, gated or lost, a minute at a time."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Literal

from monitor.messages import Summary, utc_text
from monitor.station.clock import Clock

Kind = Literal["analysed", "gated", "dead", "lost"]
MINUTE_S = 60
JOIN_S = 0.25  # a smaller gap between intervals is drift between the clocks, not a loss
LONG_GAP_S = 300  # a longer gap gets one summary, not one a minute


class EffortLog:
    """Times are on `clock`'s steady scale, or are Unix times where there is no clock."""

    def __init__(
        self, station: str, source: str, clock: Clock | None, emit: Callable[[Summary], None]
    ) -> None:
        self._station, self._source, self._clock, self._emit = station, source, clock, emit
        self.totals: dict[Kind, float] = dict.fromkeys(("analysed", "gated", "dead", "lost"), 0.0)
        self.cursor_s: float | None = None
        self._begin_s = self._end_s = 0.0

    @property
    def _offset_s(self) -> float:
        return self._clock.offset_s if self._clock else 0.0

    def begin(self, at_s: float) -> None:
        """Start a summary here. It ends on the next minute of the wall clock."""
        self.cursor_s = self._begin_s = at_s
        self._end_s = at_s + MINUTE_S - (at_s + self._offset_s + 0.1) % MINUTE_S + 0.1
        self._seconds = dict.fromkeys(self.totals, 0.0)
        self._counts: Counter[str] = Counter()

    def _spend(self, until_s: float, kind: Kind) -> None:
        while self.cursor_s is not None and self.cursor_s < until_s:
            if (
                kind == "lost"
                and self.cursor_s == self._begin_s
                and until_s - self.cursor_s > LONG_GAP_S
            ):
                self._end_s = until_s - (until_s + self._offset_s) % MINUTE_S
            step_s = min(until_s, self._end_s)
            self._seconds[kind] += step_s - self.cursor_s
            self.totals[kind] += step_s - self.cursor_s
            self.cursor_s = step_s
            if step_s == self._end_s:
                self.flush()

    def lose_until(self, until_s: float) -> None:
        self._spend(until_s, "lost")

    def record(self, begin_s: float, duration_s: float, kind: Kind, species: Iterable[str]) -> None:
        """An interval. The time since the last one is lost."""
        if self.cursor_s is None or (
            not self._clock and begin_s < self.cursor_s - 1
        ):  # an older file
            self.flush()
            self.begin(begin_s)
        elif begin_s > self.cursor_s + JOIN_S:
            self.lose_until(begin_s)
        self._counts.update(species)
        self._spend(begin_s + duration_s, kind)

    def flush(self) -> None:
        """End the summary where the accounts stand."""
        if self.cursor_s is None or self.cursor_s - self._begin_s < 0.001:
            return
        analysed_s, dead_s = round(self._seconds["analysed"], 3), round(self._seconds["dead"], 3)
        gated_s, lost_s = round(self._seconds["gated"] + dead_s, 3), round(self._seconds["lost"], 3)
        self._emit(
            Summary(
                id=secrets.token_hex(16),
                station=self._station,
                source=self._source,
                start=utc_text(self._begin_s + self._offset_s),
                duration_s=round(analysed_s + gated_s + lost_s, 3),
                time_doubtful=bool(self._clock and self._clock.is_doubtful),
                analysed_s=analysed_s,
                gated_s=gated_s,
                lost_s=lost_s,
                dead_s=dead_s,
                counts=dict(self._counts),
            )
        )
        self.begin(self.cursor_s)
