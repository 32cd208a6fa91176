"""Sites: where sources and recordings are. A station's own site bears the station's name."""

from collections.abc import Iterable
from zoneinfo import ZoneInfo

from monitor.common.place import Place
from monitor.common.zones import find_zone
from monitor.store.database import Db
from monitor.store.stations import StationRow


def find_or_add(db: Db, name: str) -> int:
    db.execute("INSERT OR IGNORE INTO sites (name) VALUES (?)", (name,))
    return int(db.execute("SELECT id FROM sites WHERE name = ?", (name,)).fetchone()[0])


def place(db: Db, name: str) -> Place | None:
    """Only a station's own store has it, since no message carries a place."""
    row = db.execute(
        "SELECT latitude, longitude, elevation_m FROM sites WHERE name = ? AND latitude NOT NULL",
        (name,),
    ).fetchone()
    return Place(*row) if row else None


def set_place(db: Db, name: str, place: Place) -> None:
    db.execute(
        "UPDATE sites SET latitude = ?, longitude = ?, elevation_m = ? WHERE id = ?",
        (*place, find_or_add(db, name)),
    )


def add_source(db: Db, station: StationRow, source: str, site: str, zone: ZoneInfo) -> None:
    """Put a source at a site, which takes the zone."""
    site_id = find_or_add(db, site)
    db.execute("UPDATE sites SET zone = ?1 WHERE id = ?2 AND zone != ?1", (zone.key, site_id))
    db.execute(
        """INSERT INTO sources VALUES (?1, ?2, ?3)
           ON CONFLICT DO UPDATE SET site = ?3 WHERE site != ?3""",
        (station.id, source, site_id),
    )


def stations_at(db: Db, site: str) -> list[StationRow]:
    """Those that have a source there."""
    found = db.execute(
        """SELECT DISTINCT s.id, s.name, s.zone FROM stations s JOIN sources ON station = s.id
           WHERE site = (SELECT id FROM sites WHERE name = ?)""",
        (site,),
    )
    return [StationRow(row_id, name, find_zone(zone)) for row_id, name, zone in found]


def move_recordings(db: Db, source: str, site: str) -> None:
    """A source that is given another site takes its recordings along, so that they stay known."""
    db.execute(
        "UPDATE recordings SET site = ?1 WHERE source = ?2 AND site != ?1",
        (find_or_add(db, site), source),
    )


def add_sources(db: Db, station: StationRow, names: Iterable[str]) -> None:
    """Put sources that have no site yet at their station's own."""
    placed = db.execute("SELECT name FROM sources WHERE station = ?", (station.id,))
    for name in set(names) - {name for (name,) in placed}:
        add_source(db, station, name, station.name, station.zone)
