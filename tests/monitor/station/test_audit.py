"""Auditing the gate."""

from tests.monitor.station.bench import Bench, SetClock
from tests.toys import bundle, entry, hum


def test_audits_open_a_gate_that_misses_birds_and_feed_no_report(store, tmp_path):
    model = bundle(
        tmp_path / "toy", gates=[entry(tmp_path / "toy", "deaf", [0.1])], gate_threshold=0.1
    )
    bench = Bench(store, SetClock(), model=model, audit_share=1)
    bench.hear(hum(*[0.8] * 6))
    assert [each.gated for each in bench.reports] == [True, True, True, False, False]
    assert not any(each.detections for each in bench.reports[:3])
    health = bench.station.health.message()
    assert (health.gate.widened, health.gate.audited, health.gate.miss_rate) == (True, 3, 0)
    assert "more audio is now analysed" in health.problems[0]
