"""The events of one recording, held as columns, so that millions of them cost little memory."""

import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.evaluation.ranking import Doubles

WHOLE_RECORDING = (0.0, math.inf)


class Bird(NamedTuple):
    """What a row calls its bird, as it is written."""

    name: str  # empty for a bird that was not named
    code: str = ""  # from another column, for when the name is a translated one
    common_name: str = ""
    background: bool = False
    is_rejected: bool = False  # among `Events.doubts`


@dataclass(frozen=True)
class Event:
    """One bird in a recording."""

    name: str
    span_s: tuple[float, float] | None = None  # None: somewhere in the recording
    background: bool = False
    code: str = field(default="", compare=False)
    confidence: float = 1.0  # of another program's result


class Events:
    def __init__(self) -> None:
        self.birds: dict[Bird, int] = {}  # each different one, numbered in order
        self._numbers = array("i")
        self._times_s = array("d")
        self._confidences = array("f")

    @cached_property
    def doubts(self) -> "Events":
        """Names that a reviewer rejected or left open. Neither says whether a bird is there."""
        return Events()

    def add(self, bird: Bird, span_s: tuple[float, float], confidence: float = 1.0) -> None:
        self._numbers.append(self.birds.setdefault(bird, len(self.birds)))
        self._times_s.extend(span_s)
        self._confidences.append(confidence)

    @property
    def spans_s(self) -> Doubles:
        """(events, 2): start and end."""
        return np.frombuffer(self._times_s).reshape(-1, 2)

    @property
    def confidences(self) -> NDArray[np.float32]:
        """(events,)"""
        return np.frombuffer(self._confidences, np.float32)

    def by_bird(self) -> Iterator[tuple[Bird, NDArray[np.intp]]]:
        """Each different bird, with the places of its events."""
        numbers = np.frombuffer(self._numbers, np.intc)
        ends = np.cumsum(np.bincount(numbers))
        return zip(self.birds, np.split(np.argsort(numbers, kind="stable"), ends), strict=False)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, at: int) -> Event:
        return self._event(at, list(self.birds))

    def __iter__(self) -> Iterator[Event]:
        birds = list(self.birds)
        return (self._event(at, birds) for at in range(len(self)))

    def _event(self, at: int, birds: list[Bird]) -> Event:
        name, code, _, background, _ = birds[self._numbers[at]]
        span_s = self._times_s[2 * at], self._times_s[2 * at + 1]
        stated_s = None if span_s == WHOLE_RECORDING else span_s
        return Event(name, stated_s, background, code, self._confidences[at])
