"""A station that watches a folder, with no threads: the test scans, turns, stops and kills it."""

import io
import json
from contextlib import closing

import numpy as np
import soundfile

from monitor.mqtt.broker import Broker
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings
from monitor.station import folder, folder_scan
from monitor.station.clock import Clock
from monitor.station.source_specs import build_sources
from monitor.station.station import Station
from monitor.store.database import Store, reader
from tests.toys import hum

HEADER_BYTES = 44
BYTES_A_SECOND = 16_000


def wav(*peaks, seconds=5.0):
    file = io.BytesIO()
    soundfile.write(file, hum(*peaks, seconds=seconds), 8000, "PCM_16", format="WAV")
    return file.getvalue()


def first(content, seconds):
    """As far as a copy has got."""
    return content[: HEADER_BYTES + round(seconds * BYTES_A_SECOND)]


def preallocated(content, seconds):
    return first(content, seconds).ljust(len(content), b"\0")


def stereo(path, left, right):
    soundfile.write(path, np.stack([hum(left), hum(right)], axis=1), 8000, "PCM_16")


class Watch:
    def __init__(self, root, monkeypatch, **settings):
        self.card = root / "card"
        self.card.mkdir(parents=True)
        self.settings = {
            "station": "garden",
            "sources": [str(self.card)],
            "data_dir": root / "station",
            "timezone": "UTC",
            "audit_share": 0,
            "workers": 1,
            "clips": {"enabled": False},
            **settings,
        }
        self.station = None
        self._analyser = None
        self._monkeypatch = monkeypatch
        monkeypatch.setattr(folder, "QUEUE_SIZE", 0)  # unbounded
        monkeypatch.setattr(folder_scan, "READ_AFTER_S", -1)

    def put(self, name, content):
        path = self.card / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    def start(self, **changes):
        if changes or not self._analyser:
            self.settings |= changes
            self._analyser = Analyser(Settings(**self.settings), live=True)
        analyser = self._analyser
        settings = analyser.settings
        store = Store(settings.data_dir)
        sources = build_sources(settings, analyser.window_plan, Clock(), store)
        broker = Broker.of(settings.mqtt)
        self.station = Station(analyser, sources, store, broker, Clock(), lambda _: None)
        self.station.resume_effort_logs()
        self.station.outbox.commit()

    def scan(self, *, is_final=True):
        """`is_final` is whether the files have been left alone for long enough to seem whole."""
        self._monkeypatch.setattr(folder_scan, "FINAL_S", -1 if is_final else 1000)
        if not self.station:
            self.start()
        for source in self.station.sources:
            source.scan()

    def settle(self, *, is_final=True):
        for _ in range(2):  # a second copy of a recording waits for the first
            self.scan(is_final=is_final)
            while self.station.turn():
                pass

    def kill(self):
        if self.station:
            self.station.outbox.store.close()
        self.station = None

    def stop(self):
        if self.station:
            for tracked in self.station.tracked:
                tracked.effort.flush()
            self.station.outbox.commit()
        self.kill()

    def rows(self, sql):
        with closing(reader(self.settings["data_dir"])) as db:
            return db.execute(sql).fetchall()

    def reports(self):
        bodies = self.rows("SELECT body FROM reports ORDER BY time_s, id")
        return [report for (body,) in bodies if (report := json.loads(body))["detections"]]

    def heard(self):
        """Each report's offset, duration and confidence."""
        return [
            (each["offset_s"], each["duration_s"], round(each["detections"][0]["confidence"], 1))
            for each in self.reports()
        ]

    def sent(self, kind):
        payloads = self.rows(f"SELECT payload FROM outbox WHERE topic LIKE '%{kind}' ORDER BY seq")
        return [json.loads(payload) for (payload,) in payloads]

    def effort(self):
        """Seconds listened, dead and lost. Summaries, spans and running totals must agree."""
        (totals,) = self.rows(
            """SELECT round(total(analysed_s + gated_s - dead_s), 2), round(total(dead_s), 2),
                      round(total(lost_s), 2) FROM summaries"""
        )
        spans = "SELECT round(total(end_s - begin_s), 2) FROM spans WHERE state IN "
        states = ("('analysed', 'gated')", "('dead')", "('lost')")
        assert tuple(self.rows(spans + each)[0][0] for each in states) == totals
        assert self.rows("SELECT round(total(listened_s), 2) FROM effort") == [totals[:1]]
        return totals
