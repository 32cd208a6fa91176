"""The spans behind a station's own summaries, and the summaries whose minute is not over."""

from monitor.pipeline.effort import Minute
from monitor.store import effort
from monitor.store.catalogue import ID_OF_KEY
from monitor.store.database import Db


def save(db: Db, minute: Minute) -> None:
    """For a minute whose summary is stored."""
    timeline = minute.timeline
    summary = db.execute(
        f"UPDATE summaries SET recording = {ID_OF_KEY}, model = :model WHERE id = :id RETURNING seq",
        {"recording": timeline.recording, "model": timeline.model, "id": minute.id},
    ).fetchone()
    if summary:  # or else it was dropped while the disk was full
        db.execute("DELETE FROM spans WHERE summary = ?", summary)
        db.executemany(
            "INSERT INTO spans VALUES (?, ?, ?, ?)", [(*summary, *span) for span in minute.spans]
        )


def save_open(db: Db, minute: Minute) -> None:
    """Store a minute so far. Its summary is not sent yet."""
    summary = minute.summary()
    effort.add_summary(db, summary)
    save(db, minute)
    db.execute(
        "INSERT INTO open_summaries SELECT seq, ? FROM summaries WHERE id = ?",
        (minute.model_dump_json(), summary.id),
    )


def summary_starts_s(db: Db, recording: str, after_s: float) -> list[float]:
    """Where a recording's stored summaries begin, in order."""
    found = db.execute(
        f"""SELECT time_s FROM summaries
            WHERE recording = {ID_OF_KEY} AND time_s > :after ORDER BY time_s""",
        {"recording": recording, "after": after_s},
    )
    return [time_s for (time_s,) in found]


def open_minutes(db: Db) -> list[Minute]:
    found = db.execute("SELECT body FROM open_summaries ORDER BY summary")
    return [Minute.model_validate_json(body) for (body,) in found]
