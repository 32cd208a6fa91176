"""Annotations in terms of a model's labels."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.audio.files import printable
from monitor.evaluation.annotations import Annotations, spelt_out
from monitor.evaluation.audio_index import folded
from monitor.evaluation.events import Bird, Events
from monitor.evaluation.label_rows import NO_BIRD
from monitor.evaluation.ranking import Bools, Doubles
from monitor.models.labels import Label
from monitor.models.translation import UNTRANSLATED, Translation
from monitor.models.written_names import is_scientific, names_in
from monitor.pipeline.intervals import Interval

NO_NAME = "(no name)"


class Species(NamedTuple):
    name: str  # with any code spelt out
    column: int | None  # its place among the labels, if it has one


class _Timeline:
    """When some events sound. An event of no length counts where it begins."""

    def __init__(self, spans_s: Doubles) -> None:
        starts_s, ends_s = spans_s[np.argsort(spans_s[:, 0])].T
        self._starts_s = np.ascontiguousarray(starts_s)
        ends_s = np.maximum(ends_s, np.nextafter(starts_s, np.inf))
        # The latest end among none of the events, the first, the first two, and so on.
        self._reach_s = np.maximum.accumulate(np.append(-np.inf, ends_s))

    def overlaps(self, spans_s: Doubles) -> Bools:
        """(stretches, 2) -> (stretches,)"""
        begun = np.searchsorted(self._starts_s, spans_s[:, 1])
        return np.asarray(self._reach_s[begun] > spans_s[:, 0])


class _Doubts(NamedTuple):
    """When a recording has a doubt, when it has a bird, and its doubts by name."""

    any_name: _Timeline
    birds: _Timeline
    by_name: dict[tuple[bool, int], _Timeline]  # by whether it is rejected, and its column


class GroundTruth:
    """Which of `labels` are present in any stretch of the annotated recordings."""

    def __init__(
        self,
        annotations: Annotations,
        labels: Sequence[Label],
        codes: dict[str, str],
        translation: Translation = UNTRANSLATED,
    ) -> None:
        self.annotations = annotations
        self.untranslated_labels = labels
        self.labels = translation.of_labels(labels)
        self.names = translation.names(labels)
        self._codes = codes
        self.species_of = cache(self._species_of)
        self._species_timelines = lru_cache(maxsize=1)(self._timelines_by_column)
        self._doubt_timelines = lru_cache(maxsize=1)(self._timelines_of_doubts)
        self._by_file = {
            printable(str(path)): events for path, events in annotations.recordings.items()
        }
        self.unknown: Counter[str] = Counter()  # the birds that have no label, by name
        columns = set()
        for events in self._by_file.values():
            for bird, places in events.by_bird():
                if not bird.name and annotations.timed:
                    self.unknown[NO_NAME] += len(places)
                for name, column in self.species_of(bird):
                    if column is None:
                        self.unknown[name] += len(places)
                    else:
                        columns.add(column)
        self.columns = np.array(sorted(columns), np.intp)  # of the species that are annotated
        # A plain list of `file, label` in which no label is a species is a list of other sounds.
        self.other_sounds: list[str] = []
        names_a_species = columns or any(map(is_scientific, self.unknown))
        if annotations.labels_are_sounds and not names_a_species:
            self.other_sounds = sorted(self.unknown)
            self.unknown.clear()
            self._by_file = dict.fromkeys(self._by_file, Events())

    def _is_known(self, name: str) -> bool:
        return folded(name) in self._codes or self.names.column(name) is not None

    def _identified(self, written: str, code: str) -> Species:
        own_column = self.names.column(written)
        name = spelt_out(written, code if own_column is None else "", self._codes)
        column = self.names.find(name)
        return Species(name, own_column if column is None else column)

    def _species_of(self, bird: Bird) -> list[Species]:
        """Each species in the bird's cell."""
        names = [
            name for name in names_in(bird.name, self._is_known) if folded(name) not in NO_BIRD
        ]
        code = bird.code if len(names) == 1 else ""
        return [self._identified(name, code) for name in names]

    def _columns_of(self, bird: Bird) -> list[int]:
        return [column for _, column in self.species_of(bird) if column is not None]

    @staticmethod
    def _timelines[K](events: Events, keys: Callable[[Bird], Iterable[K]]) -> dict[K, _Timeline]:
        """A recording's events, sorted under the keys of their birds."""
        places: dict[K, list[NDArray[np.intp]]] = defaultdict(list)
        for bird, own in events.by_bird():
            for key in keys(bird):
                places[key].append(own)
        return {key: _Timeline(events.spans_s[np.concatenate(own)]) for key, own in places.items()}

    def _timelines_by_column(self, file: str) -> dict[int, _Timeline]:
        return self._timelines(self._by_file[file], self._columns_of)

    def has_bird(self, file: str, spans_s: Doubles) -> Bools:
        """(stretches, 2) -> (stretches,), whether or not the model knows the bird."""
        return _Timeline(self._by_file[file].spans_s).overlaps(spans_s)

    def has_doubts(self, file: str) -> bool:
        return len(self._by_file[file].doubts) > 0

    def _timelines_of_doubts(self, file: str) -> _Doubts:
        events = self._by_file[file]
        by_name = self._timelines(
            events.doubts, lambda bird: [(bird.is_rejected, own) for own in self._columns_of(bird)]
        )
        return _Doubts(_Timeline(events.doubts.spans_s), _Timeline(events.spans_s), by_name)

    def is_bird_known(self, file: str, spans_s: Doubles) -> Bools:
        """(stretches, 2) -> (stretches,): whether anyone has said if there is a bird."""
        doubts = self._doubt_timelines(file)
        return doubts.birds.overlaps(spans_s) | ~doubts.any_name.overlaps(spans_s)

    def known(self, file: str, spans_s: Doubles, columns: NDArray[np.intp]) -> Bools:
        """(stretches, 2) -> (stretches, columns): whether each species is known to be there or not.

        A rejected name is absent, and says nothing of other species. An open one is not known.
        """
        known = np.repeat(self.is_bird_known(file, spans_s)[:, None], len(columns), axis=1)
        for (is_rejected, column), timeline in self._doubt_timelines(file).by_name.items():
            known[np.ix_(timeline.overlaps(spans_s), columns == column)] = is_rejected
        for column, timeline in self._species_timelines(file).items():
            known[np.ix_(timeline.overlaps(spans_s), columns == column)] = True
        return known

    def present(self, file: str, spans_s: Doubles) -> Bools:
        """(stretches, 2) -> (stretches, annotated species), background species included."""
        present = np.zeros((len(spans_s), len(self.columns)), bool)
        for column, timeline in self._species_timelines(file).items():
            present[:, np.searchsorted(self.columns, column)] = timeline.overlaps(spans_s)
        return present

    def present_in(self, interval: Interval) -> Bools:
        """(labels,)"""
        span_s = np.array([[interval.offset_s, interval.offset_s + interval.duration_s]])
        present = np.zeros(len(self.labels), bool)
        present[self.columns] = self.present(interval.origin.file or "", span_s)[0]
        return present

    def has_open_name(self, interval: Interval) -> bool:
        """Whether a reviewer left one of the names in it undecided."""
        span_s = np.array([[interval.offset_s, interval.offset_s + interval.duration_s]])
        by_name = self._doubt_timelines(interval.origin.file or "").by_name
        return any(
            timeline.overlaps(span_s)[0]
            for (is_rejected, _), timeline in by_name.items()
            if not is_rejected
        )

    def in_recording(self, file: str, *, background: bool) -> Bools:
        """(labels,), with or without the background species."""
        present = np.zeros(len(self.labels), bool)
        for bird in self._by_file[file].birds:
            if background or not bird.background:
                present[self._columns_of(bird)] = True
        return present

    def _foreground_names(self, bird: Bird) -> list[str]:
        names = [
            name if column is None else self.labels[column].common_name
            for name, column in self.species_of(bird)
        ]
        return [] if bird.background else names or ["a bird"]

    def longest_call(
        self, file: str, span_s: tuple[float, float], column: int | None
    ) -> tuple[float, float] | None:
        """The part within a stretch of the call that fills most of it. No `column` means any bird."""
        events = self._by_file[file]
        if not self.annotations.timed or not len(events):
            return None
        is_wanted = np.zeros(len(events), bool)
        for bird, places in events.by_bird():
            is_wanted[places] = column is None or column in self._columns_of(bird)
        starts_s, ends_s = events.spans_s.T
        overlaps = (starts_s < span_s[1]) & ((ends_s > span_s[0]) | (starts_s >= span_s[0]))
        calls_s = np.clip(events.spans_s[is_wanted & overlaps], *span_s)
        if not len(calls_s):
            return None
        start_s, end_s = calls_s[np.diff(calls_s).argmax()].tolist()
        return start_s, end_s

    def in_words(self, file: str, spans_s: Doubles) -> list[str]:
        """The foreground birds of each stretch."""
        names: list[list[str]] = [[] for _ in spans_s]
        for name, timeline in self._timelines(self._by_file[file], self._foreground_names).items():
            for stretch in np.flatnonzero(timeline.overlaps(spans_s)):
                names[stretch].append(name)
        nameless = np.where(self.is_bird_known(file, spans_s), "no bird", "not this species")
        return [
            ", ".join(sorted(own)) or str(words) for own, words in zip(names, nameless, strict=True)
        ]
