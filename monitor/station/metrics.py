"""A station's figures for Prometheus."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from monitor.station.station import Station


class _StationCollector(Collector):
    def __init__(self, station: Station) -> None:
        self._station = station

    def collect(self) -> Iterator[Metric]:
        health = self._station.health.message()
        audio = CounterMetricFamily(
            "songpost_audio_seconds", "Time by what became of it.", labels=["source", "outcome"]
        )
        detections = CounterMetricFamily(
            "songpost_detections", "Detections reported.", labels=["source"]
        )
        up = GaugeMetricFamily("songpost_source_up", "1 while audio arrives.", labels=["source"])
        lag = GaugeMetricFamily(
            "songpost_lag_seconds", "Audio waiting for analysis.", labels=["source"]
        )
        for tracked, source in zip(self._station.tracked, health.sources, strict=True):
            for outcome, seconds in tracked.effort.totals.items():
                audio.add_metric([source.name, outcome], seconds)
            detections.add_metric([source.name], tracked.detections)
            up.add_metric([source.name], source.state == "listening")
            lag.add_metric([source.name], source.lag_s)
        yield from (audio, detections, up, lag)
        yield GaugeMetricFamily(
            "songpost_problems", "Problems in the health message.", len(health.problems)
        )
        yield GaugeMetricFamily(
            "songpost_outbox_messages", "Messages not yet acknowledged.", health.backlog
        )
        yield GaugeMetricFamily(
            "songpost_disk_free_bytes", "Room in the data folder.", health.disk_free_mb * 1e6
        )
        yield GaugeMetricFamily(
            "songpost_gate_miss_ratio",
            "The gate's audited miss rate.",
            float("nan") if health.gate.miss_rate is None else health.gate.miss_rate,
        )


def exposition(station: Station) -> bytes:
    registry = CollectorRegistry()
    registry.register(_StationCollector(station))
    ProcessCollector(registry=registry)
    return generate_latest(registry)
