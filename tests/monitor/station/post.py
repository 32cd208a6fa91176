"""A station's alerts and uploads without its audio, under a clock that the test moves."""

import io

import numpy as np
import soundfile

from monitor.settings import Settings
from monitor.station.outreach import Outreach
from monitor.store import clips, ingest, stations, verdicts
from monitor.store.outbox import Outbox
from tests.monitor.station.bench import SetClock
from tests.toys import LABELS, MAY_DAY_S, report


class Post:
    """No thread is started: `wait` does their work. It begins at 02:00 on 1 May in Paris."""

    def __init__(self, store, manifest=None, clock=None, **settings):
        self.store = store
        self.clock = clock or SetClock(MAY_DAY_S)
        self.settings = Settings(station="garden", timezone="Europe/Paris", **settings)
        self.outreach = Outreach(self.settings, store, self.clock, manifest)
        self.outbox = Outbox(store)
        self.conditions = dict
        self._next_step_s = dict.fromkeys(self.outreach.senders, 0)
        with store.transaction() as db:
            ingest.set_zone(db, "garden", self.settings.station_zone)

    def hear(self, label=LABELS[0], confidence=0.95, clip_s=0, time_s=None, **changes):
        """Store a report of this moment, and return it."""
        with self.store.transaction() as db:
            (number,) = db.execute("SELECT count(*) FROM reports").fetchone()
        heard = report(number, label, confidence, time_s or self.clock.wall_s(), **changes)
        self.outbox.add_report(heard, follow_up=self.outreach.follow_up)
        self.outbox.commit()
        if clip_s:
            file = io.BytesIO()
            soundfile.write(file, np.full(8000 * clip_s, number / 100), 8000, format="FLAC")
            self.clip_path(heard).parent.mkdir(parents=True, exist_ok=True)
            self.clip_path(heard).write_bytes(file.getvalue())
        return heard

    def clip_path(self, heard):
        return clips.clip_path(self.store.folder, heard.id)

    def reject(self, heard):
        name = heard.detections[0].scientific_name
        with self.store.transaction() as db:
            verdicts.set_verdict(db, stations.find(db, "garden"), heard.id, name, "rejected", None)

    def wait(self, seconds=20, steps=4):
        for _ in range(steps):
            self.clock.now_s += seconds / steps
            if self.outreach.alerter:
                self.outreach.alerter.check(self.conditions())
            for sender in self.outreach.senders:
                while self._next_step_s[sender] <= self.clock.now_s:
                    self._next_step_s[sender] = self.clock.now_s + sender.step()
