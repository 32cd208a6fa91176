"""Reading a store in the user's language. What is stored stays as it is."""

import sqlite3
import unicodedata

from monitor.models.translation import Translation


def _alphabetical(one: str, other: str) -> int:
    """So that Étourneau stands among the Es, and a small letter with its capital."""
    first, second = (unicodedata.normalize("NFD", name.casefold()) for name in (one, other))
    return (first > second) - (first < second)


def translate(db: sqlite3.Connection, translation: Translation) -> None:
    """From now on, every query of this connection finds translated names in `species`.

    A temporary view hides the table of its name, so this is only for a connection that reads.
    """
    if not translation:
        return
    db.create_function("translated", 2, translation.common_name, deterministic=True)
    db.create_collation("alphabetical", _alphabetical)
    db.execute(
        """CREATE TEMP VIEW species AS
           SELECT id, scientific_name,
                  translated(scientific_name, common_name) COLLATE alphabetical AS common_name
           FROM main.species"""
    )


def translated_names(db: sqlite3.Connection) -> dict[str, str]:
    """Common names by scientific name, or nothing if this connection does not translate."""
    if not db.execute("SELECT 1 FROM sqlite_temp_master WHERE name = 'species'").fetchone():
        return {}
    return dict(db.execute("SELECT scientific_name, common_name FROM species"))
