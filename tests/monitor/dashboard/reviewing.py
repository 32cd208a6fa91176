"""A station's dashboard in this process, with clips to review. The station itself does not run."""

import io
import zipfile

from monitor.dashboard.server import serve
from monitor.messages import Detection
from monitor.mqtt.broker import Broker
from monitor.pipeline.analyser import Analyser
from monitor.settings import DashboardSettings, Settings
from monitor.station.clock import Clock
from monitor.station.station import Station
from monitor.store import clips, ingest, stations
from tests.support import free_port, request, write
from tests.toys import LABELS, hum, report

BLACKBIRD, TIT = LABELS
VERDICTS = """SELECT r.id, d.verdict FROM detections d JOIN reports r ON seq = report
              WHERE verdict IS NOT NULL ORDER BY confidence"""


class ReviewedStation:
    def __init__(self, store, model, **settings):
        self.store = store
        self.port = free_port()
        self.thresholds = store.folder / "thresholds.csv"
        own = Settings(model=model, station="garden", data_dir=store.folder, **settings)
        self.analyser = Analyser(own, live=True)
        station = Station(self.analyser, [], store, Broker.of(own.mqtt), Clock(), print)
        with store.transaction() as db:
            stations.find_or_add(db, "garden")
        serve(DashboardSettings(port=self.port), store, station)

    def hear(self, number, *named, clip=None):
        """`named` are labels with confidences. The toy model finds a blackbird in the usual clip."""
        detections = [Detection(**dict(label), confidence=sure) for label, sure in named]
        own = report(number, detections=detections)
        wave, rate_hz = clip or (hum(0.9), 8000)
        path = write(clips.clip_path(self.store.folder, own.id), wave, rate_hz)
        with self.store.transaction() as db:
            ingest.add_report(db, own, 0)
            clips.add(db, own.id, path.stat().st_size)

    def ask(self, path, body=None, status=200):
        answer = request(self.port, f"/api/{path}", body)
        assert answer[0] == status, answer
        return answer[1]

    def judge(self, numbers, verdict, relabel=None, *, named=BLACKBIRD, status=200):
        items = [{"id": report(each).id, "model_name": named.scientific_name} for each in numbers]
        return self.ask("review", {"items": items, "verdict": verdict, "relabel": relabel}, status)

    def verdicts(self):
        """By the number of each report: that of its surest reviewed name."""
        with self.store.transaction() as db:
            return {int(report_id, 16): verdict for report_id, verdict in db.execute(VERDICTS)}

    def unpack_training_set(self, folder, query=""):
        zipfile.ZipFile(io.BytesIO(self.ask(f"training-set?{query}"))).extractall(folder)
        return folder / "reviewed.csv"
