"""An alert, and the wording of one message for several."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import Literal, NamedTuple

from monitor.common.text import first_few
from monitor.messages import Part

QUEUE_PREFIX = "alerts to "  # begins the name of each service's queue
MEMORY = "alerts"  # the fact that holds the open troubles and the last digest

Kind = Literal["trouble", "bird", "digest"]  # each has messages of its own, and this is their order
Level = Literal["info", "success", "warning"]


class Bird(Part):
    report_id: str
    scientific_name: str
    is_new: bool


class Alert(Part):
    kind: Kind
    site: str
    title: str
    text: str
    level: Level = "info"
    bird: Bird | None = None
    is_from_old_recording: bool = False
    not_before_s: float = 0


class Notice(NamedTuple):
    """What a service is given."""

    title: str
    body: str
    level: Level = "info"


def local_time(time_s: float, zone: tzinfo) -> str:
    return f"{datetime.fromtimestamp(time_s, zone):%Y-%m-%d %H:%M}"


def one_for_each_bird(alerts: Sequence[Alert]) -> list[Alert]:
    """New species first. Alerts of other kinds stay as they are."""
    chosen: dict[object, Alert] = {}
    for alert in sorted(alerts, key=lambda alert: not (alert.bird and alert.bird.is_new)):
        key = (alert.site, alert.bird.scientific_name) if alert.bird else id(alert)
        chosen.setdefault(key, alert)
    return list(chosen.values())


def _fitted(body: str, most_characters: int) -> str:
    """Whole lines, and the number that had no room."""
    if len(body) <= most_characters:
        return body
    lines = body.splitlines()
    room = most_characters - len(f"\nand {len(lines)} more lines")
    kept = body[:room].splitlines()
    kept = kept[:-1] or kept
    left_out = len(lines) - len(kept)
    return "\n".join([*kept, f"and {left_out} more lines"] if left_out else kept)


def notice_of(alerts: Sequence[Alert], most_characters: int) -> Notice:
    """One message for alerts of one kind."""
    last = alerts[-1]
    title = last.title
    if len(alerts) > 1:
        sites = first_few(list(dict.fromkeys(alert.site for alert in alerts)))
        subject = {"bird": "birds of note at", "trouble": "changes at", "digest": "digests of"}
        title = f"{len(alerts)} {subject[last.kind]} {sites}"
    between = "\n\n" if last.kind == "digest" else "\n"
    body = between.join(alert.text for alert in alerts)
    has_warning = any(alert.level == "warning" for alert in alerts)
    return Notice(title, _fitted(body, most_characters), "warning" if has_warning else last.level)
