"""Publishing a finite run of reports, as `replay --mqtt` does."""

import secrets
import time
from collections.abc import Generator, Iterable
from pathlib import Path

from monitor.common.errors import SongpostError
from monitor.messages import Report
from monitor.mqtt.broker import Broker
from monitor.mqtt.connection import connect
from monitor.mqtt.publisher import Publisher
from monitor.pipeline.effort import ReplayEffort
from monitor.store.database import Store
from monitor.store.outbox import Outbox

COMMIT_EVERY_S = 0.2
PATIENCE_S = 20  # without one acknowledgement, once all is analysed


def _wait_for_delivery(outbox: Outbox, publisher: Publisher) -> None:
    """Until the outbox is empty, or has stopped emptying."""
    delivered = publisher.delivered
    deadline_s = time.monotonic() + PATIENCE_S
    while outbox.backlog and not publisher.is_stuck:
        if publisher.delivered > delivered:
            delivered = publisher.delivered
            deadline_s = time.monotonic() + PATIENCE_S
        if time.monotonic() > deadline_s:
            return
        time.sleep(0.02)


class Delivery:
    """A replay's publisher. It has an outbox of its own, and leaves a station's status and health alone."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._client_id = f"songpost-replay-{secrets.token_hex(3)}"
        connect(broker, self._client_id).close(cleanly=True)  # fail now, not after the analysis
        self.failure: SongpostError | None = None

    def publishing(
        self, reports: Iterable[Report], folder: Path, *, eager: bool
    ) -> Generator[Report, None, None]:
        """Pass the reports on, and publish effort and detections. `eager` holds no report back."""
        with Store(folder) as store:
            outbox = Outbox(store)
            publisher = Publisher(outbox, self._broker, self._client_id)
            effort = ReplayEffort(outbox.add_summary)
            publisher.thread.start()
            try:
                due_s = 0.0
                for report in reports:
                    if report.detections:
                        outbox.add_report(report)
                    effort.add(report)
                    if eager or time.monotonic() > due_s:
                        outbox.commit()
                        due_s = time.monotonic() + COMMIT_EVERY_S
                    yield report
                effort.flush()
                outbox.commit()
                _wait_for_delivery(outbox, publisher)
            finally:
                publisher.close(1.0)
            if backlog := outbox.backlog:
                self.failure = SongpostError(
                    f"{backlog} reports were not delivered: {publisher.problem}; run the same command again"
                )
