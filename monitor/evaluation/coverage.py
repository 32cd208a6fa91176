"""Whether annotations fit their recordings. It is checked before any audio is analysed."""

import logging
import math
from pathlib import Path

import numpy as np

from monitor.audio.decode import AudioFile
from monitor.common.errors import SongpostError, UsageError
from monitor.common.text import first_few
from monitor.evaluation.annotations import Annotations

log = logging.getLogger(__name__)

ROUNDING_S = 0.1  # by which programs differ on a recording's length
OVERHANG_S = 5.0  # a last window may reach this far past the end


def _length_s(path: Path, needed_s: float) -> float:
    """A header's word is taken if it gives `needed_s`. Otherwise the audio is measured."""
    try:
        with AudioFile(path) as file:
            if file.declared_s >= needed_s:
                return file.declared_s
            return sum(block.gap_s + len(block.samples) / block.rate_hz for block in file.blocks())
    except SongpostError:
        return math.inf  # the analysis names it


def check_times(annotations: Annotations) -> None:
    """Refuse events that lie after their recording, and name those that run far past its end."""
    outside = []
    overhanging = []
    for path, events in annotations.recordings.items():
        timed_s = events.spans_s[np.isfinite(events.spans_s[:, 1])]
        if not timed_s.size:
            continue
        starts_s, ends_s = timed_s.T
        length_s = _length_s(path, max(starts_s.max(), ends_s.max() - OVERHANG_S) + 1e-6)
        late_s = starts_s[(starts_s >= length_s) & (ends_s > length_s + ROUNDING_S)]
        if late_s.size:
            outside.append((path, length_s, late_s))
        elif ends_s.max() > length_s + OVERHANG_S:
            overhanging.append(path.name)
    if outside:
        (path, length_s, late_s), *others = outside
        also = f", and so do events in {first_few([each[0].name for each in others])}"
        raise UsageError(
            f"{annotations.table_of[path]}: {path.name} ends at {length_s:g} s, but "
            f"{len(late_s)} of its events begin later, from {late_s.min():g} s on"
            f"{also if others else ''}; times must be seconds from the start of each recording"
        )
    if overhanging:
        log.warning(
            "events run far past the end of %s; check that their times are seconds",
            first_few(overhanging),
        )


def check_coverage(annotations: Annotations) -> None:
    """For a ground truth, in which a recording without rows counts as having no bird."""
    check_times(annotations)
    if unmentioned := annotations.unmentioned:
        log.warning(
            "no row mentions %d of the %d recordings, so they count as having no bird: %s; "
            "if nobody listened to them, move them out of the folder",
            len(unmentioned),
            len(annotations.recordings),
            first_few([path.name for path in unmentioned]),
        )
