"""The threshold that Review and `evaluate` offer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from monitor.evaluation.thresholds import Offer, offer_threshold

INTERCEPT, SLOPE = 0.5, 1.6


def reviews(count, seed=0):
    random = np.random.default_rng(seed)
    scores = random.uniform(0.1, 1, count).round(4).clip(max=0.9999)
    return scores, random.random(count) < expit(INTERCEPT + SLOPE * logit(scores))


@pytest.mark.parametrize("precision", [0.7, 0.9, 0.95])
def test_it_is_where_a_regression_on_the_logit_reaches_the_precision(precision):
    scores, is_right = reviews(3000)
    fit = LogisticRegression(alpha=0).fit(logit(scores)[:, None], is_right)
    expected = expit((logit(precision) - fit.intercept_[0]) / fit.coef_[0, 0])
    offer = offer_threshold(scores, is_right, precision)
    assert offer.threshold == pytest.approx(expected, abs=0.002)
    assert offer.reason is None


def test_the_interval_holds_the_truth_and_narrows_with_more_reviews():
    truth = expit((logit(0.9) - INTERCEPT) / SLOPE)
    widths = []
    for count in (80, 800):
        offers = [offer_threshold(*reviews(count, seed), 0.9) for seed in range(100)]
        low, high = np.array([offer.interval for offer in offers if offer.interval]).T
        assert np.mean((low <= truth) & (truth <= high)) >= 0.9
        widths.append(np.median(high - low))
    assert widths[1] < widths[0] / 2


@pytest.mark.parametrize("count", [0, 1, 19])
def test_a_few_reviews_give_none(count):
    offer = offer_threshold(np.linspace(0.5, 0.9, count), np.ones(count, bool), 0.9)
    assert offer == Offer(reason="too few reviews")


SCORES = np.linspace(0.3, 0.99, 60)


@pytest.mark.parametrize(
    "is_right",
    [SCORES < 0, np.arange(60) % 2 == 0, SCORES < 0.6, np.arange(60) % 4 > 0],
    ids=["always wrong", "a coin", "right only when unsure", "three in four"],
)
def test_a_precision_that_is_never_reached_gives_none(is_right):
    assert offer_threshold(SCORES, is_right, 0.9) == Offer(reason="precision not reached")


def test_four_right_ones_at_the_top_are_too_few():
    assert offer_threshold(SCORES, SCORES > 0.95, 0.9) == Offer(reason="too few reviews")


@pytest.mark.parametrize("scores", [SCORES, np.full(25, 0.8), np.r_[np.full(24, 0.6), 1]])
def test_a_species_that_was_always_right_is_offered_its_lowest_checked_score(scores):
    offer = offer_threshold(scores, scores > 0, 0.9)
    assert offer.threshold == pytest.approx(scores.min() - 1e-4)


def test_where_right_and_wrong_do_not_overlap_it_lies_just_above_the_wrong():
    offer = offer_threshold(SCORES, SCORES > 0.6, 0.9)
    assert 0.6 < offer.threshold < 0.68


@given(
    st.lists(st.tuples(st.integers(1, 20), st.integers(0, 20)), min_size=20, max_size=60),
    st.sampled_from([0.01, 0.5, 0.9, 1]),
)
def test_the_reviews_that_an_offer_keeps_reach_the_precision(rows, precision):
    scores, luck = np.array(rows, np.float32).T / 20
    is_right = luck <= scores
    offer = offer_threshold(scores, is_right, precision)
    assert (offer.threshold is None) == (offer.interval is None) == (offer.reason is not None)
    if offer.threshold:
        assert offer.interval[0] <= offer.threshold <= offer.interval[1]
        assert is_right[scores > offer.threshold + 5e-5].mean() >= precision
