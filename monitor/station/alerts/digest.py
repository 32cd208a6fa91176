"""The daily digest: how long a station listened, and what it heard."""

from collections.abc import Collection, Iterator
from datetime import datetime, time, timedelta

from monitor.common.logs import one_line
from monitor.models.translation import Translation
from monitor.station.alerts.alert import Alert, local_time
from monitor.store import alerts as stored
from monitor.store import stations
from monitor.store.database import Db


def last_due(digest_at: str, now: datetime) -> datetime:
    due = datetime.combine(now, time.fromisoformat(digest_at), now.tzinfo)
    return due if due.timestamp() <= now.timestamp() else due - timedelta(days=1)


def digests(
    db: Db, due: datetime, translation: Translation, running: Collection[str]
) -> Iterator[Alert]:
    """Of the day up to `due`, for each station that is `running` or has listened in it."""
    since_s = (due - timedelta(days=1)).timestamp()
    until_s = due.timestamp()
    for station in stations.every(db):
        heard = stored.species_heard(db, station, since_s, until_s)
        listened_h = stored.listened_s(db, station, since_s, until_s) / 3600
        if not (heard or listened_h or station.name in running):
            continue
        lines = [
            f"{station.name}, in the day to {local_time(until_s, station.zone)}: "
            f"{len(heard)} species in {listened_h:.1f} hours of listening",
            *(f"{translation.of(label).common_name}: {count}" for label, count in heard),
        ]
        yield Alert(
            kind="digest",
            site=station.name,
            title=one_line(f"The day at {station.name}: {len(heard)} species"),
            text="\n".join(map(one_line, lines)),
        )
