"""The condition of a fleet's stations, as its dashboard can know it."""

from datetime import tzinfo

from monitor.common.zones import find_zone
from monitor.messages import Health
from monitor.mqtt.subscriber import Subscriber
from monitor.station.alerts.troubles import Condition, Trouble, troubles_in
from monitor.station.clock import Clock
from monitor.store import facts, stations
from monitor.store.database import Row, Store

DASHBOARD = "The fleet's dashboard"
SILENT_AFTER_S = 120  # four health messages missed


class Fleet:
    def __init__(self, store: Store, subscriber: Subscriber, zone: tzinfo, clock: Clock) -> None:
        self._store = store
        self._subscriber = subscriber
        self._zone = zone
        self._clock = clock
        self._began_s = clock.wall_s()

    def _troubles(self, station: Row, heard_s: float) -> list[Trouble] | None:
        """None while it is too early to say. Silence counts only since the dashboard could hear."""
        health = station["health"]
        troubles = troubles_in(Health.model_validate(health)) if health else []
        listening_since_s = max(self._began_s, self._subscriber.resumed_s)
        silent_s = self._clock.wall_s() - max(heard_s, listening_since_s)
        if silent_s > SILENT_AFTER_S or station["status"] == "offline":
            cause = "nothing comes from it, so check its power and its network"
            return [*troubles, Trouble("silent", cause, lasted_s=max(silent_s, 0))]
        return troubles if heard_s >= listening_since_s else None

    def conditions(self) -> dict[str, Condition]:
        """By station. Without a broker, nothing is known of any."""
        if self._subscriber.problem:
            trouble = Trouble("cut off", "it gets no news of its stations; see its log")
            return {DASHBOARD: Condition(self._zone, [trouble])}
        found = {DASHBOARD: Condition(self._zone, [])}
        with self._store.transaction() as db:
            for station in stations.overview(db):
                if station["retired"] or not (station["health"] or station["status"]):
                    continue
                troubles = self._troubles(station, facts.heard_s(db, station["name"]) or 0)
                if troubles is not None:
                    found[station["name"]] = Condition(find_zone(station["zone"]), troubles)
        return found
