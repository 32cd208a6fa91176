"""Auditing the gate: a few skipped intervals are analysed anyway, to learn what it misses."""

import logging
from collections import deque
from collections.abc import Sequence

from monitor.messages import GateHealth
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.cascade import Scored

log = logging.getLogger(__name__)

WINDOW = 2000  # the latest intervals with birds, reported or found by an audit
FEWEST_MISSES = 3  # fewer may be chance
LOWERING = 0.5  # of the gate's threshold, when it misses too much


class Audit:
    def __init__(self, analyser: Analyser) -> None:
        self._analyser = analyser
        self._share = analyser.settings.audit_share
        self._missed: deque[bool] = deque(maxlen=WINDOW)
        self._audited = 0

    def _is_chosen(self, item: Scored) -> bool:
        """By its report's id, which is a hash, so that the choice is even and repeatable."""
        if not item.gated or item.fault:
            return False
        draw = int(self._analyser.report_id(item.interval)[:8], 16) / 16**8
        return draw < self._share

    @property
    def miss_rate(self) -> float | None:
        """The share of intervals with birds that the gate skips."""
        if not self._audited or not self._missed:
            return None
        misses = sum(self._missed)
        reported = len(self._missed) - misses
        estimated_misses = misses / self._share  # only that share of them is audited
        return estimated_misses / (estimated_misses + reported)

    @property
    def _is_widened(self) -> bool:
        return self._analyser.cascade.gate_threshold < self._analyser.manifest.gate_threshold

    @property
    def problem(self) -> str | None:
        if self._is_widened:
            return "the gate was skipping audio with birds in it, so more audio is now analysed"
        return None

    def observe(self, items: Sequence[Scored]) -> None:
        """Audit some of a turn's skipped intervals, and lower the gate if it misses too much."""
        self._missed.extend(False for item in items if item.detected().size)
        chosen = [item.interval for item in items if self._is_chosen(item)]
        if not chosen:
            return
        self._audited += len(chosen)
        audited = self._analyser.scored(chosen, exhaustive=True)
        self._missed.extend(True for item in audited if item.detected().size)
        rate = self.miss_rate or 0
        if sum(self._missed) >= FEWEST_MISSES and rate > self._analyser.settings.miss_budget:
            self._analyser.cascade.gate_threshold *= LOWERING
            self._missed.clear()
            log.warning(
                "the gate skips %.0f %% of the intervals with birds here, so its threshold is "
                "lowered to %.3g and more audio is analysed",
                100 * rate,
                self._analyser.cascade.gate_threshold,
            )

    def health(self) -> GateHealth:
        rate = self.miss_rate
        return GateHealth(
            threshold=self._analyser.cascade.gate_threshold,
            audited=self._audited,
            miss_rate=None if rate is None else round(rate, 4),
            widened=self._is_widened,
        )
