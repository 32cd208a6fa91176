"""The waits between attempts to reconnect."""

from monitor.common import backoff
from monitor.common.backoff import Backoff


def test_waits_double_to_a_limit_and_begin_again_after_a_lasting_connection(monkeypatch):
    class Clock:
        now_s = 0

        def monotonic(self):
            return self.now_s

    clock = Clock()
    monkeypatch.setattr(backoff, "time", clock)
    lasted_s = [0, 0, 0, 0, 0, 60, 0]
    waits_s = []
    for _ in Backoff(0.5, 3).attempts(lambda: not lasted_s, waits_s.append):
        clock.now_s += lasted_s.pop(0)
    assert waits_s == [0.5, 1, 2, 3, 3, 0.5, 1]
