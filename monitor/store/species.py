"""The species in a store, each under its canonical scientific name."""

from monitor.models.labels import Label, canonical
from monitor.store.database import Db


def find(db: Db, scientific_name: str) -> int | None:
    row = db.execute(
        "SELECT id FROM species WHERE scientific_name = ?", (canonical(scientific_name),)
    ).fetchone()
    return row[0] if row else None


def find_or_add(db: Db, scientific_name: str, common_name: str) -> int:
    """One that was imported with no common name takes the first that it is given."""
    if (found := find(db, scientific_name)) is not None:
        db.execute(
            """UPDATE species SET common_name = ?1
               WHERE id = ?2 AND common_name = scientific_name AND common_name != ?1""",
            (common_name, found),
        )
        return found
    row = db.execute(
        "INSERT INTO species VALUES (NULL, ?, ?) RETURNING id",
        (canonical(scientific_name), common_name),
    ).fetchone()
    return int(row[0])


def labels(db: Db, *, untranslated: bool = False) -> dict[int, Label]:
    """By id."""
    table = "main.species" if untranslated else "species"
    found = db.execute(f"SELECT id, scientific_name, common_name FROM {table}")
    return {
        species_id: Label(scientific_name=scientific_name, common_name=common_name)
        for species_id, scientific_name, common_name in found
    }
