"""All that goes to outside services. Nothing of a service is imported until it is turned on."""

import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from monitor.common.place import Place
from monitor.models.bundle import Manifest
from monitor.settings import Settings
from monitor.station.clock import Clock
from monitor.store.database import Db, Store
from monitor.store.sightings import Assessment

if TYPE_CHECKING:
    from monitor.station.alerts.alerter import Alerter, Conditions
    from monitor.station.birdweather import BirdWeatherSender
    from monitor.station.sender import Sender

STOP_S = 3.0  # for an attempt that is under way
DRAIN_S = 30.0  # for all that is due, once every source has finished


class Outreach:
    def __init__(
        self, settings: Settings, store: Store, clock: Clock, manifest: Manifest | None = None
    ) -> None:
        """A fleet's dashboard has no model, and so uploads nothing."""
        self.alerter: Alerter | None = None
        self.birdweather: BirdWeatherSender | None = None
        self.senders: list[Sender] = []
        if settings.alerts.urls:
            from monitor.station.alerts import alerter, birds

            if manifest:
                birds.check_watch_list(settings.alerts, store.translation, manifest.labels)
            self.alerter = alerter.Alerter(settings, store, clock)
            self.senders += self.alerter.senders
        if settings.birdweather.token_file and manifest:
            from monitor.station import birdweather

            self.birdweather = birdweather.BirdWeatherSender(settings, manifest, store, clock)
            self.senders.append(self.birdweather)

    def problems(self) -> list[str]:
        return [sender.problem for sender in self.senders if sender.problem]

    def follow_up(
        self,
        db: Db,
        assessment: Assessment,
        recorded: Place | None = None,
        arrived_s: float | None = None,
    ) -> None:
        """Queue what a report gives rise to. `recorded` is the place that its recorder states.

        `arrived_s` is when its recording came into a watched folder.
        """
        if self.alerter:
            self.alerter.add_birds(db, assessment, arrived_s)
        if self.birdweather and self.birdweather.is_here(recorded):
            self.birdweather.add(db, assessment)

    def note_recording(self) -> None:
        if self.alerter:
            self.alerter.note_recording()

    def start(self, conditions: "Conditions") -> Sequence[threading.Thread]:
        """Returns the threads that it has started."""
        threads: list[threading.Thread] = [sender.thread for sender in self.senders]
        if self.alerter:
            check = self.alerter.keep_checking
            threads.append(
                threading.Thread(target=check, args=[conditions], name="alerts", daemon=True)
            )
        for thread in threads:
            thread.start()
        return threads

    def close(self, *, drain: bool = False) -> None:
        """Whatever is not sent stays in the store."""
        if self.alerter:
            self.alerter.stopping.set()
        for sender in self.senders:
            sender.end(drain=drain)
        deadline_s = time.monotonic() + (DRAIN_S if drain else STOP_S)
        for sender in self.senders:
            sender.join(deadline_s)
