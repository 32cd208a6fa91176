"""Listening for human speech, so that no clip keeps it."""

from monitor.models.bundle import STARTER, Bundle
from monitor.models.model import Model
from monitor.pipeline.features import Features
from monitor.pipeline.intervals import Interval, Span


def _covering_windows(span: Span, size: int) -> list[Span]:
    """Windows of `size` samples that cover a span, and overlap by at least half."""
    first, end = span
    last = max(first, end - size)
    begins = [*range(first, last, size // 2), last]
    return [(begin, min(begin + size, end)) for begin in begins]


class SpeechCheck:
    """The bundle's own speech detector, or else the starter's."""

    def __init__(self, model: Model) -> None:
        self._model = model if model.manifest.speech else Model(Bundle.load(STARTER), "cpu")

    def score(self, interval: Interval, span: Span) -> float:
        """The highest score anywhere in the span."""
        entry = self._model.manifest.speech
        assert entry
        spans = _covering_windows(span, round(entry.front_end.window_s * interval.rate_hz))
        spectrograms = Features().inputs(entry.front_end, interval.heard_by(entry, spans))
        return float(self._model.scores(entry, [spectrograms]).max())

    def hears_speech(self, interval: Interval, span: Span) -> bool:
        return self.score(interval, span) >= self._model.manifest.speech_threshold
