"""Telling one moment from another, so that a list holds no hit's neighbours."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from monitor.audio.samples import Floats
from monitor.store.embeddings import Window

APART_S = 10.0  # windows that begin closer than this are one moment
SAME_BOUT = 0.75  # of a hit's score. While the windows beside it reach this, its sound goes on
MOST_STEP = 1.5  # windows, from one of a bout to the next


class Moment(NamedTuple):
    origin: str  # as `Window.origin`
    begin_s: float  # the offsets at which its first and last windows begin
    end_s: float


class Hit(NamedTuple):
    window: Window
    score: float


def _reach_s(
    from_s: float, others: Iterable[tuple[float, float]], least: float, step_s: float
) -> float:
    """How far a bout goes on among (offset, score), which lead away from `from_s`."""
    for offset_s, score in others:
        if abs(offset_s - from_s) > step_s or score < least:
            break
        from_s = offset_s
    return from_s


def best_moments(
    windows: Sequence[Window], scores: Floats, top: int, known: Iterable[Moment]
) -> list[Hit]:
    """The best window of each of the best moments."""
    scored = [Hit(*pair) for pair in zip(windows, scores.tolist(), strict=True)]
    timelines = defaultdict(list)
    for window, score in scored:
        timelines[window.origin].append((window.offset_s, score))
    taken = defaultdict(list)
    for moment in known:
        taken[moment.origin].append(moment)
    hits: list[Hit] = []
    for place in np.argsort(-scores, kind="stable").tolist():
        window, score = scored[place]
        at_s = window.offset_s
        earlier = taken[window.origin]
        if any(each.begin_s - APART_S < at_s < each.end_s + APART_S for each in earlier):
            continue
        hits.append(scored[place])
        if len(hits) == top:
            break
        timeline = timelines[window.origin]
        timeline.sort()
        own = timeline.index((at_s, score))
        sides = (reversed(timeline[:own]), timeline[own:])
        ends_s = (
            _reach_s(at_s, side, SAME_BOUT * score, MOST_STEP * window.duration_s) for side in sides
        )
        earlier.append(Moment(window.origin, *ends_s))
    return hits
