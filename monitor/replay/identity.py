"""Which recording a file holds: one that is in the catalogue, or a new one.

A recording is known by its site, its start and its first audio. Moved, linked, copied again or
grown, it is the same one.
"""

import hashlib
from dataclasses import replace
from itertools import count
from pathlib import Path

from monitor.store import catalogue
from monitor.store.catalogue import Recording
from monitor.store.database import Db


def _has_same_name(known: Recording, found: Recording) -> bool:
    return Path(known.path).name == Path(found.path).name


def _is_twin(known: Recording, found: Recording) -> bool:
    """With no start to tell them apart, files that came together under two names are two."""
    path = Path(found.path)
    try:
        is_other_file = not path.samefile(known.path)
        was_there = path.stat().st_ctime < known.noted_s
    except OSError:  # the known one has gone, so this is where it went
        return False
    return is_other_file and was_there and not _has_same_name(known, found)


def _may_follow_zeros(known: Recording, found: Recording) -> bool:
    """A file of zeros is a dead microphone's, or was room for audio that had yet to be copied."""
    if not found.fingerprint.first_audio:
        return True
    is_in_its_place = known.path == found.path or not Path(known.path).exists()
    return bool(found.stated_start) and is_in_its_place


def _is_same(known: Recording, found: Recording) -> bool:
    if known.source != found.source and known.channels != found.channels:
        return False  # two sources share out a recorder's microphones
    if not known.fingerprint.first_audio:
        return _has_same_name(known, found) and _may_follow_zeros(known, found)
    if not known.fingerprint.agrees_with(found.fingerprint):
        return False
    return bool(known.stated_start and found.stated_start) or not _is_twin(known, found)


def _new_key(db: Db, found: Recording) -> str:
    """Made from the recording, so that another store gives it the same ids."""
    identity = f"{found.site}/{found.stated_start}/{found.fingerprint.first_audio}"
    keys = (hashlib.sha256(f"{identity}/{n}".encode()).hexdigest()[:32] for n in count())
    return next(key for key in keys if not catalogue.has_key(db, key))


def find_known(db: Db, found: Recording) -> Recording | None:
    """The catalogue's entry for a recording that has just been found, and has no key yet."""

    def closeness(known: Recording) -> tuple[bool, ...]:
        has_sound = bool(known.fingerprint.first_audio)
        has_same_start = known.stated_start == found.stated_start
        return has_sound, has_same_start, known.path == found.path, _has_same_name(known, found)

    same = (known for known in catalogue.similar(db, found) if _is_same(known, found))
    return max(same, key=closeness, default=None)


def find_misplaced(db: Db, found: Recording) -> Recording | None:
    """The entry for a recording that was filed under another site, as before a folder was renamed."""
    for known in catalogue.similar_elsewhere(db, found):
        has_left = bool(found.fingerprint.first_audio) and not Path(known.path).exists()
        is_this_file = known.path == found.path or (has_left and _has_same_name(known, found))
        if is_this_file and known.fingerprint.agrees_with(found.fingerprint):
            return known
    return None


def merged(db: Db, known: Recording | None, found: Recording) -> Recording:
    """The entry to save. A known recording keeps its key and the time at which it is filed."""
    if known is None:
        return replace(found, key=_new_key(db, found))
    has_grown = found.fingerprint.goes_beyond(known.fingerprint)
    has_moved = not Path(known.path).is_file()
    return replace(
        known,
        stated_start=found.stated_start or known.stated_start,
        path=found.path if has_grown or has_moved else known.path,
        fingerprint=found.fingerprint if has_grown else known.fingerprint,
    )
