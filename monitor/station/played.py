"""A file that stands in for a microphone is played once, however often its station is restarted."""

import hashlib

from monitor.audio.decode import Block
from monitor.audio.feeds import Feed
from monitor.store import names
from monitor.store.database import Store

PLAYED_BEFORE = (
    "it has been played already, so its birds are not reported twice; "
    "to play it again, `touch` the file or choose another --data-dir"
)


class Played:
    """What a data folder remembers of the files that one source has played to their end."""

    def __init__(self, store: Store, station: str, source: str) -> None:
        self._store = store
        self._prefix = f"played/{station}/{source}/"
        self._playing: str | None = None

    def is_new(self, feed: Feed, first: Block) -> bool:
        """Asked as a file begins."""
        digest = hashlib.sha256(feed.edition.encode() + first.samples.tobytes())
        subject = self._prefix + digest.hexdigest()[:32]
        self._playing = None if names.recall(self._store, subject) else subject
        return bool(self._playing)

    def note_end(self) -> None:
        """All its reports are stored."""
        if self._playing:
            names.remember(self._store, self._playing, {"is_played": True})
            self._playing = None
