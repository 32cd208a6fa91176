"""Accounting for every second of a source: analysed, gated or lost, a minute at a time."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Literal, get_args

from monitor.messages import Summary, utc_text
from monitor.station.clock import Clock

Kind = Literal["analysed", "gated", "dead", "lost"]
MINUTE_S = 60
JOIN_S = 0.25  # a smaller gap between intervals is drift between the clocks, not a loss
SHORTEST_S = 0.1  # a summary that would be shorter runs on to the next minute
LONG_GAP_S = 300  # a longer gap gets one summary, not one a minute


def _no_seconds() -> dict[Kind, float]:
    return dict.fromkeys(get_args(Kind), 0.0)


class EffortLog:
    """Emits a source's summaries, which leave no gap between them.

    Times are on `clock`'s steady scale, or are Unix times where there is no clock.
    """

    def __init__(
        self, station: str, source: str, clock: Clock | None, emit: Callable[[Summary], None]
    ) -> None:
        self._station = station
        self._source = source
        self._clock = clock
        self._emit = emit
        self.totals = _no_seconds()  # since the station started
        self._cursor_s: float | None = None  # all before it is accounted for
        # The summary that is being gathered.
        self._begin_s = 0.0
        self._end_s = 0.0
        self._seconds = _no_seconds()
        self._counts: Counter[str] = Counter()

    @property
    def _offset_s(self) -> float:
        return self._clock.offset_s if self._clock else 0.0

    def _minute_before(self, time_s: float) -> float:
        """The last whole minute of the wall clock, at or before a time."""
        return time_s - (time_s + self._offset_s) % MINUTE_S

    def begin(self, at_s: float) -> None:
        """Start a summary here. It ends on the next minute of the wall clock."""
        self._cursor_s = at_s
        self._begin_s = at_s
        self._end_s = self._minute_before(at_s + SHORTEST_S) + MINUTE_S
        self._seconds = _no_seconds()
        self._counts = Counter()

    def resume(self, last_s: float | None) -> None:
        """Go on from the Unix time at which the last run's summaries end, if it is known.

        A live source has lost the time since then. That goes in its summaries, not in `totals`.
        """
        if not self._clock:
            if last_s:
                self.begin(last_s)
            return
        now_s = self._clock.steady_s()
        if last_s:
            self._clock.not_before_s = max(self._clock.not_before_s, last_s)
            self.begin(min(now_s, last_s - self._offset_s))
        else:
            self.begin(now_s)
        self.lose_until(now_s)
        self.totals["lost"] = 0

    def _spend(self, until_s: float, kind: Kind) -> None:
        """Count the time up to `until_s` as one kind, and emit each summary that it fills."""
        while self._cursor_s is not None and self._cursor_s < until_s:
            is_long_gap = kind == "lost" and until_s - self._cursor_s > LONG_GAP_S
            if is_long_gap and self._cursor_s == self._begin_s:
                self._end_s = self._minute_before(until_s)
            step_s = min(until_s, self._end_s)
            self._seconds[kind] += step_s - self._cursor_s
            self.totals[kind] += step_s - self._cursor_s
            self._cursor_s = step_s
            if step_s == self._end_s:
                self.flush()

    def lose_until(self, until_s: float) -> None:
        self._spend(until_s, "lost")

    def record(self, begin_s: float, duration_s: float, kind: Kind, species: Iterable[str]) -> None:
        """An interval. The time since the last one is lost."""
        if self._cursor_s is None:
            self.begin(begin_s)
        elif not self._clock and begin_s < self._cursor_s - 1:  # an older file
            self.flush()
            self.begin(begin_s)
        elif begin_s > self._cursor_s + JOIN_S:
            self.lose_until(begin_s)
        self._counts.update(species)
        self._spend(begin_s + duration_s, kind)

    def flush(self) -> None:
        """Emit the summary so far, and begin another."""
        if self._cursor_s is None or self._cursor_s - self._begin_s < 0.001:
            return
        analysed_s = round(self._seconds["analysed"], 3)
        dead_s = round(self._seconds["dead"], 3)
        gated_s = round(self._seconds["gated"] + dead_s, 3)  # a message counts dead time as gated
        lost_s = round(self._seconds["lost"], 3)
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
        self.begin(self._cursor_s)
