"""What a file holds, as the catalogue describes it. Watched folders and surveys share this."""

import os
import time
from collections.abc import Sequence
from datetime import tzinfo
from pathlib import Path
from typing import NamedTuple

from monitor.pipeline.fingerprint import Fingerprint
from monitor.pipeline.intervals import Origin
from monitor.store.catalogue import Recording
from monitor.store.database import FILE

POSSIBLE_TIMES_S = (-2e9, 3e10)  # within the years that messages can hold, 1900 to 2999
CLIPS_MARK = ".songpost-clips"  # a file in each folder that `songpost clips` has written


def stamp_of(status: os.stat_result) -> str:
    """Changes with a file's content, even if its size is kept and its date is put back."""
    return f"{status.st_size}/{status.st_mtime_ns}/{status.st_ctime_ns}"


def clips_folder(folder: Path) -> Path | None:
    """The folder of Songpost's own clips that this real path is, or lies in."""
    for each in (folder, *folder.parents):
        is_a_stations = each.name == "clips" and os.path.lexists(each.with_name(FILE))
        if is_a_stations or os.path.lexists(each / CLIPS_MARK):
            return each
    return None


def _filed_at_s(origin: Origin, zone: tzinfo, end_s: float, duration_s: float) -> float:
    """With no zone, a time is taken to be in `zone`. With no time, a file ends at `end_s`."""
    local = origin.clock_start
    local_s = local.replace(tzinfo=zone).timestamp() if local else None
    earliest_s, latest_s = POSSIBLE_TIMES_S
    for time_s in (origin.start_s, local_s, end_s - duration_s):
        if time_s is not None and earliest_s < time_s < latest_s:
            return round(time_s, 3)
    return round(time.time() - duration_s, 3)


class Finder(NamedTuple):
    """A source, as it finds recordings at a site."""

    site: str
    source: str
    zone: tzinfo  # of the site's days
    channels: Sequence[int]

    def recording(
        self, path: str, written_s: float, origin: Origin, fingerprint: Fingerprint
    ) -> Recording:
        """A file's entry for the catalogue, with no key yet."""
        start_s = _filed_at_s(origin, self.zone, written_s, fingerprint.duration_s)
        return Recording(
            key="",
            site=self.site,
            source=self.source,
            channels=",".join(map(str, self.channels)),
            stated_start=origin.clock_start.isoformat() if origin.clock_start else "",
            start_s=start_s,
            is_start_assumed=origin.start_s is None or abs(origin.start_s - start_s) > 1,
            path=path,
            noted_s=time.time(),
            fingerprint=fingerprint,
        )
