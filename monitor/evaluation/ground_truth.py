"""Annotations in terms of a model's labels."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from monitor.audio.files import printable
from monitor.evaluation.annotations import Annotations, Event
from monitor.evaluation.ranking import Bools
from monitor.models.labels import Label, Names
from monitor.pipeline.intervals import Interval

NO_NAME = "(no name)"


def _overlaps(event: Event, start_s: float, end_s: float) -> bool:
    """An untimed event overlaps everything. One of no length counts where it begins."""
    if event.span_s is None:
        return True
    event_start_s, event_end_s = event.span_s
    return event_start_s < end_s and (event_end_s > start_s or event_start_s >= start_s)


class GroundTruth:
    """Which of `labels` are present in any stretch of the annotated recordings."""

    def __init__(
        self, annotations: Annotations, labels: Sequence[Label], codes: dict[str, str]
    ) -> None:
        self.annotations = annotations
        self.labels = labels
        self.names = Names(labels)
        self._by_file = {
            printable(str(path)): events for path, events in annotations.recordings.items()
        }
        events = annotations.events
        # Each name as it was written -> the same with any code spelt out -> its label's column.
        self.full_names = {
            event.name: codes.get(event.name.casefold(), event.name)
            for event in events
            if event.name
        }
        self._columns = {name: self.names.find(full) for name, full in self.full_names.items()}
        # A plain list of `file, label` in which no label is a species is a list of other sounds.
        names_a_species = any(column is not None for column in self._columns.values())
        self._has_birds = names_a_species or not annotations.labels_are_sounds
        self.unknown = self._count_unknown(events)

    def _count_unknown(self, events: list[Event]) -> Counter[str]:
        """The birds that have no label, by name."""
        unknown = Counter(NO_NAME for event in events if event.span_s and not event.name)
        if self._has_birds:
            for event in events:
                if event.name and self.column(event) is None:
                    unknown[self.full_names[event.name]] += 1
        return unknown

    def column(self, event: Event) -> int | None:
        """Its place among the labels, if it has one."""
        return self._columns.get(event.name)

    def events(self, file: str, start_s: float, end_s: float) -> list[Event]:
        """The birds in a stretch of a recording."""
        if not self._has_birds:
            return []
        return [event for event in self._by_file[file] if _overlaps(event, start_s, end_s)]

    def present(self, events: Iterable[Event]) -> Bools:
        """(labels,): the species of these events."""
        present = np.zeros(len(self.labels), bool)
        for event in events:
            column = self.column(event)
            if column is not None:
                present[column] = True
        return present

    def present_in(self, interval: Interval) -> Bools:
        """(labels,)"""
        end_s = interval.offset_s + interval.duration_s
        return self.present(self.events(interval.origin.file or "", interval.offset_s, end_s))
