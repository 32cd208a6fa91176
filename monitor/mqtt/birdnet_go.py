"""Detections in the form that dashboards built for BirdNET-Go read."""

from datetime import timedelta, tzinfo

from monitor.messages import BirdNetGo, Report
from monitor.store.outbox import Message


def messages(report: Report, topic: str, zone: tzinfo) -> list[Message]:
    """One message a detection, in local time and without coordinates."""
    start = report.start_or_now()
    begin = start.astimezone(zone)
    end = (start + timedelta(seconds=report.duration_s)).astimezone(zone)
    contents = (
        BirdNetGo(
            CommonName=detection.common_name,
            ScientificName=detection.scientific_name,
            Confidence=detection.confidence,
            Date=f"{begin:%Y-%m-%d}",
            Time=f"{begin:%H:%M:%S}",
            BeginTime=begin.isoformat(),
            EndTime=end.isoformat(),
            SourceNode=report.station,
            sourceId=report.source,
            sourceName=report.source,
        )
        for detection in report.detections
    )
    return [Message(topic, content.model_dump_json()) for content in contents]
