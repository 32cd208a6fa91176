"""Fitting one label: a logistic layer on embeddings, cross-validated by recording."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from monitor.audio.samples import Floats
from monitor.models.embeddings import unit
from monitor.models.model import taught_logits
from monitor.search.index import centre_of

type Bools = NDArray[np.bool_]

FOLDS = 5
FLEXIBILITY = 1e4  # the inverse of the penalty on the weights, beside a mean loss
MOST_STEPS = 200
MOST_SET_ASIDE = 0.5  # of the examples that are only presumed to lack the sound
LIKE_ENOUGH = 0.8  # of the likeness that examples have to each other
# In logits, how far new audio may fall from the held-out examples, and from the other sounds.
EXAMPLE_SPREAD = 1.0
OTHER_SPREAD = 0.4
# What naming a share of the other sounds costs, beside missing that share of the examples. Chosen
# background is there to be difficult, but a store's own audio is what a station hears all day.
CHOSEN_COST = 4.0
EVERYDAY_COST = 15.0


class Knowledge(NamedTuple):
    """What is known of an example."""

    recording: str
    labels: frozenset[str] = frozenset()
    denied: frozenset[str] = frozenset()  # labels that it is known to lack
    is_sure: bool = True  # it lacks every other label. Otherwise that is only presumed
    is_judged: bool = True  # it counts in the figures

    def is_silent_on(self, label: str) -> bool:
        return not self.is_sure and label not in self.labels | self.denied


class Example(NamedTuple):
    vectors: Floats  # (windows, width)
    knowledge: Knowledge


class Figures(NamedTuple):
    """From cross-validation. An example is named if any of its windows is."""

    label: str
    examples: int
    recordings: int
    precision: float
    recall: float
    others: int  # examples without the sound
    false_alarms: int  # among those
    set_aside: int  # presumed to lack the sound, but too like it to be trusted


class Fitted(NamedTuple):
    layer: Floats  # (width + 1,), whose logit is 0 at the threshold
    figures: Figures


def _fit(examples: Sequence[Example], is_positive: Bools) -> Floats:
    """(width + 1,). Both sides weigh the same, and so does each positive example."""
    counts = np.array([len(each.vectors) for each in examples])
    vectors = np.concatenate([each.vectors for each in examples])
    targets = np.repeat(is_positive, counts)
    weights = (
        np.where(targets, np.repeat(1 / counts, counts) / is_positive.sum(), 1 / (~targets).sum())
        / 2
    )

    def loss(layer: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        slopes = layer[:-1]
        logits = vectors @ slopes.astype(np.float32) + layer[-1]
        errors = weights * (expit(logits) - targets)
        value = weights @ (np.logaddexp(0, logits) - targets * logits)
        gradient = errors.astype(np.float32) @ vectors + slopes / FLEXIBILITY
        return value + slopes @ slopes / (2 * FLEXIBILITY), np.append(gradient, errors.sum())

    start = np.zeros(vectors.shape[1] + 1)
    limits = {"maxiter": MOST_STEPS, "ftol": 1e-6}
    return np.asarray(
        minimize(loss, start, jac=True, method="L-BFGS-B", options=limits).x, np.float32
    )


def _trusted(examples: Sequence[Example], label: str) -> list[Example]:
    """Without those that no one has judged, and that are as like the sound as its examples are."""
    centre = centre_of(np.concatenate([each.vectors for each in examples]))
    own = [unit(each.vectors - centre) for each in examples if label in each.knowledge.labels]
    means = unit(np.array([vectors.mean(axis=0) for vectors in own]))
    total = means.sum(axis=0)
    likeness = [
        (vectors @ unit(total - mean)).max() for vectors, mean in zip(own, means, strict=True)
    ]
    presumed = {
        place: float((unit(each.vectors - centre) @ unit(total)).max())
        for place, each in enumerate(examples)
        if each.knowledge.is_silent_on(label)
    }
    if not presumed:
        return list(examples)
    limit = max(
        LIKE_ENOUGH * float(np.median(likeness)),
        float(np.quantile(list(presumed.values()), 1 - MOST_SET_ASIDE)),
    )
    return [each for place, each in enumerate(examples) if presumed.get(place, -1) <= limit]


def _folds(examples: Sequence[Example], is_positive: Bools) -> NDArray[np.int64]:
    """Recordings are dealt out in turn, first those with the sound.

    Where all the examples, or all the others, are from one recording, that one has to be split.
    """
    names = np.array([each.knowledge.recording for each in examples], object)
    is_judged = np.array([each.knowledge.is_judged for each in examples])
    for side in (is_positive, is_judged & ~is_positive):
        if len(set(names[side])) == 1:
            names[side] = [f"{names[place]}/{place}" for place in np.flatnonzero(side)]
    in_turn = dict.fromkeys([*names[is_positive], *names])
    fold_of = {name: place % FOLDS for place, name in enumerate(in_turn)}
    return np.array([fold_of[name] for name in names])


def _held_out_logits(examples: Sequence[Example], is_positive: Bools) -> Floats:
    """Each example's highest, from a layer that was fitted without its recording."""
    folds = _folds(examples, is_positive)
    logits = np.zeros(len(examples), np.float32)
    for fold in np.unique(folds):
        is_used = folds != fold
        layer = _fit(list(compress(examples, is_used)), is_positive[is_used])
        for at in np.flatnonzero(~is_used).tolist():
            logits[at] = taught_logits(layer[None], examples[at].vectors).max()
    return logits


def _threshold(positives: Floats, chosen: Floats, everyday: Floats) -> float:
    """The logit at which misses and false alarms cost least, however many there are of each kind."""
    every = np.concatenate([positives, chosen, everyday])
    tried = np.linspace(every.min() - 1, every.max() + 1, 400)

    def share_named(logits: Floats, spread: float) -> NDArray[np.float64]:
        named = expit((logits - tried[:, None]) / spread).sum(axis=1)
        return np.asarray(named / max(len(logits), 1))

    gain = share_named(positives, EXAMPLE_SPREAD)
    gain -= CHOSEN_COST * share_named(chosen, OTHER_SPREAD)
    gain -= EVERYDAY_COST * share_named(everyday, OTHER_SPREAD)
    return float(tried[gain.argmax()])


def fit_label(label: str, every: Sequence[Example]) -> Fitted:
    """It needs two examples with the label, and some without it."""
    examples = _trusted(every, label)
    is_positive = np.array([label in each.knowledge.labels for each in examples])
    is_judged = np.array([each.knowledge.is_judged for each in examples])
    logits = _held_out_logits(examples, is_positive)
    is_everyday = is_judged & np.array([each.knowledge.is_silent_on(label) for each in examples])
    is_chosen = ~is_positive & ~is_everyday
    threshold = _threshold(logits[is_positive], logits[is_chosen], logits[is_everyday])
    found = int((logits[is_positive] >= threshold).sum())
    others = logits[~is_positive & is_judged]
    false_alarms = int((others >= threshold).sum())
    layer = _fit(examples, is_positive)
    layer[-1] -= threshold
    figures = Figures(
        label=label,
        examples=int(is_positive.sum()),
        recordings=len(
            {each.knowledge.recording for each in examples if label in each.knowledge.labels}
        ),
        precision=found / max(found + false_alarms, 1),
        recall=found / int(is_positive.sum()),
        others=len(others),
        false_alarms=false_alarms,
        set_aside=sum(each.knowledge.is_judged for each in every) - int(is_judged.sum()),
    )
    return Fitted(layer, figures)
