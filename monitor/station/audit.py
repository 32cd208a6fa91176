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
WIDENING = 0.5


class Audit:
    def __init__(self, analyser: Analyser) -> None:
        self._analyser, self._share = analyser, analyser.settings.audit_share
        self._missed: deque[bool] = deque(maxlen=WINDOW)
        self._audited = 0

    def _is_chosen(self, item: Scored) -> bool:
        return int(self._analyser.report_id(item.interval)[:8], 16) < self._share * 16**8

    @property
    def miss_rate(self) -> float | None:
        """The share of intervals with birds that the gate skips. Each audit stands for many."""
        if not self._audited or not self._missed:
            return None
        misses = sum(self._missed)
        return misses / self._share / (misses / self._share + len(self._missed) - misses)

    def observe(self, items: Sequence[Scored]) -> None:
        self._missed.extend(False for item in items if item.detected().size)
        chosen = [
            item.interval
            for item in items
            if item.gated and not item.fault and self._is_chosen(item)
        ]
        if not chosen:
            return
        self._audited += len(chosen)
        self._missed.extend(
            True for item in self._analyser.scored(chosen, exhaustive=True) if item.detected().size
        )
        rate, cascade = self.miss_rate or 0, self._analyser.cascade
        if sum(self._missed) >= FEWEST_MISSES and rate > self._analyser.settings.miss_budget:
            cascade.gate_threshold *= WIDENING
            self._missed.clear()
            log.warning(
                "the gate misses %.0f %% of the birds here, so it now opens from %.3g",
                100 * rate,
                cascade.gate_threshold,
            )

    def health(self) -> GateHealth:
        threshold, rate = self._analyser.cascade.gate_threshold, self.miss_rate
        return GateHealth(
            threshold=threshold,
            audited=self._audited,
            miss_rate=rate and round(rate, 4),
            widened=threshold < self._analyser.manifest.gate_threshold,
        )
