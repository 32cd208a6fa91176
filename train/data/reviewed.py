"""A table with a column of verdicts, such as the dashboard's training set."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from monitor.common.tables import Row, Table
from monitor.evaluation.label_rows import BACKGROUND, DOUBTS, background_species, verdict_of
from monitor.evaluation.label_tables import FILE, SPECIES

log = logging.getLogger(__name__)


def _decided(clip: list[Row]) -> Iterator[Row]:
    """The rows of one clip that say what is in it. Its other possible birds are their background."""
    for row in clip:
        if verdict_of(row) == "no_bird":
            yield replace(row, cells=row.cells | dict.fromkeys(SPECIES, "nocall"))
        elif verdict_of(row) not in DOUBTS:
            others = [
                other.text(*SPECIES)
                for other in clip
                if other is not row and verdict_of(other) not in ("rejected", "no_bird")
            ]
            background = ";".join([*background_species(row), *others])
            yield replace(row, cells=row.cells | {BACKGROUND[0]: background})


def rows_to_learn(table: Table) -> list[Row]:
    """A clip that is known only not to be some species may hold any bird, so it teaches nothing."""
    clips = defaultdict(list)
    for row in table:
        clips[row.text(*FILE)].append(row)
    decided = [list(_decided(clip)) for clip in clips.values()]
    if left_out := decided.count([]):
        log.warning(
            "%s: %d of its %d clips are left out, since no verdict says what is in them; "
            "relabel them, or mark them as having no bird",
            table.path,
            left_out,
            len(decided),
        )
    return [row for own in decided for row in own]
