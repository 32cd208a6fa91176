"""Files that `setup` writes, and writes again only while nobody has edited them.

The first line of each is a comment with a digest of the rest.
"""

import hashlib
from pathlib import Path

from monitor.common.files import atomic_write


def _stamped(content: bytes) -> bytes:
    digest = hashlib.sha256(content).hexdigest()[:12]
    stamp = f"# From `songpost setup`, which leaves it alone once you have edited it. ({digest})\n"
    return stamp.encode() + content


def is_edited(path: Path) -> bool:
    if not path.exists():
        return False
    whole = path.read_bytes()
    return whole != _stamped(whole.partition(b"\n")[2])


def write_unless_edited(path: Path, text: str) -> bool:
    """Whether it was written. Only its owner can read a new one, since it may hold a password."""
    if is_edited(path):
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial:
        partial.touch(0o600)
        partial.write_bytes(_stamped(text.encode(errors="surrogateescape")))
    return True
