"""A station under a clock that the test moves."""

import json

from monitor.audio.decode import Block
from monitor.audio.feeds import Feed
from monitor.mqtt.broker import Broker
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings
from monitor.station.clock import Clock
from monitor.station.live import LiveSource
from monitor.station.station import Station
from tests.toys import MAY_DAY_S


class SetClock(Clock):
    def __init__(self, wall_s=MAY_DAY_S):
        self.now_s, self.step_s = 1000.0, wall_s - 1000
        super().__init__()

    def steady_s(self):
        return self.now_s

    def wall_s(self):
        return self.now_s + self.step_s


class Bench:
    """A station whose threads are never started: the test feeds it and turns it."""

    def __init__(self, store, clock, **settings):
        self.clock, self.reports = clock, []
        analyser = Analyser(Settings(**{"audit_share": 0, **settings}), live=True)
        self.source = LiveSource("mic", Feed(), analyser.window_plan, clock)
        self.station = Station(
            analyser,
            [self.source],
            store,
            Broker.of(analyser.settings.mqtt),
            clock,
            self.reports.append,
        )
        self.station.resume_effort_logs()

    def hear(self, wave, rate_hz=8000, pace=1.0, turning=True):
        for at in range(0, len(wave), 5 * rate_hz):
            block = wave[at : at + 5 * rate_hz, None]
            self.clock.now_s += pace * len(block) / rate_hz
            self.source.write(Block(block, rate_hz))
            if turning:
                self.station.turn()

    def finish(self):
        self.source.stop()
        self.station.turn()
        self.station.tracked[0].effort.flush()
        self.station.outbox.commit()
        return [
            json.loads(each.payload)
            for each in self.station.outbox.oldest(10**6)
            if each.topic.endswith("summary")
        ]
