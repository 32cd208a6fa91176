"""Alerts after a restore: none is sent that the station may have sent since its backup."""

import logging
import time
from contextlib import suppress

from monitor.common.text import first_few
from monitor.messages import unix_time
from monitor.station.alerts.alert import MEMORY, QUEUE_PREFIX, Alert
from monitor.store import deliveries, names
from monitor.store.database import Store

log = logging.getLogger(__name__)

RESTORED = "restored"
UNREAD_S = 86_400  # a recording that arrived this long before a backup may have been read after it


def forget_alerts(store: Store, backed_up: str) -> None:
    """Drop those that were waiting, the digest that was next, and the troubles that were open."""
    with store.transaction() as db:
        bodies = deliveries.take_all(db, QUEUE_PREFIX)
    if titles := list(dict.fromkeys(Alert.model_validate_json(body).title for body in bodies)):
        log.warning(
            "these alerts were waiting at the backup, and are not sent, as they may have been since: %s",
            first_few(titles),
        )
    if names.recall(store, MEMORY):
        names.remember(store, MEMORY, {})
    with suppress(ValueError):  # the backup does not say when it was made
        names.remember(
            store, RESTORED, {"since_s": unix_time(backed_up) - UNREAD_S, "until_s": time.time()}
        )


def forgotten_time(store: Store) -> tuple[float, float]:
    """Around the backup and up to its restore: a recording that came then may have been told of."""
    restored = names.recall(store, RESTORED)
    return restored.get("since_s", 0.0), restored.get("until_s", 0.0)
