"""Fitting the starter's manifest, on audio that it never trained on and that is no test audio.

Each choice is judged on one part of that audio after fitting on the others, part by part.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import typer

from benchmarks.starter_scores import MIXTURE, scored_parts
from monitor.evaluation.calibration.calibration_set import CalibrationSet
from monitor.evaluation.calibration.early_exits import USUAL_ALLOWANCES, Allowances
from monitor.evaluation.calibration.fitting import fit, fit_early_exits
from monitor.models.bundle import STARTER, Bundle
from monitor.models.model import logit, sigmoid
from monitor.pipeline.cascade import average, calibrated_logits, may_leave

app = typer.Typer()
MOST_UNLISTED_NAMED = 0.08
THRESHOLDS = np.arange(50, 100) / 100
MOST_CHANGED = 0.005  # a quarter of what the docs promise, since other audio differs
MOST_MRR_LOST = 0.01
CANDIDATES = [
    Allowances(gate_loss, exit_loss, exit_loss / 2, rank_loss)
    for gate_loss, exit_loss, rank_loss in product(
        (0.001, 0.0025, 0.005), (0.002, 0.004, 0.008), (0.002, 0.004, 0.008)
    )
]
MEMBER_COSTS = np.array([1, 1, 4, 4])  # roughly, on a CPU


def joined(parts):
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def calibration_set(parts):
    scores = joined(parts)
    return CalibrationSet(scores["presence"], scores["member_scores"], scores["ground_truth"])


def cascade(manifest, part, *, exhaustive=False):
    """Each interval's confidences, and the number of members that it reaches."""
    scores = part["member_scores"]
    confidence = np.zeros_like(scores[:, 0])
    reached = np.zeros(len(scores), int)
    remaining = part["presence"] >= (0 if exhaustive else manifest.gate_threshold)
    for count, point in enumerate(manifest.exits, 1):
        logits = calibrated_logits(average(scores[:, :count], manifest.weights), point)
        confidence[remaining] = sigmoid(logits[remaining])
        reached += remaining
        if point.margins and not exhaustive:
            distances = logits - logit(np.array(manifest.min_confidence))
            remaining &= ~may_leave(distances, point.margins)
    return confidence, reached


def by_recording(run, scores, detected, wanted=lambda recording: True):
    """The share of unlisted birds that get a name, recall, and precision."""
    indices = [
        index
        for index in np.unique(scores["recording"])
        if index != MIXTURE and run.plan.recordings[index].kind == "bird"
        if wanted(run.plan.recordings[index])
    ]
    named = np.array([detected[scores["recording"] == index].any(axis=0) for index in indices])
    columns = run.columns[indices]
    is_listed = columns >= 0
    found = named[is_listed, columns[is_listed]]
    return named[~is_listed].any(axis=1).mean(), found.mean(), found.sum() / named.sum()


def mrr(confidence, scores):
    """By recording, with squared pooling. Each mixture counts as a recording."""
    is_mixture = scores["recording"] == MIXTURE
    ids = np.where(is_mixture, -1 - np.arange(len(confidence)), scores["recording"])
    _, firsts, owners = np.unique(ids, return_index=True, return_inverse=True)
    pooled = np.zeros((len(firsts), confidence.shape[1]))
    np.add.at(pooled, owners, np.square(confidence))
    rows, columns = np.nonzero(scores["ground_truth"][firsts])
    return np.mean(1 / (pooled[rows] >= pooled[rows, columns, None]).sum(axis=1))


def choose_threshold(run, scores, confidence):
    threshold = next(
        float(each)
        for each in THRESHOLDS
        if by_recording(run, scores, confidence >= each)[0] <= MOST_UNLISTED_NAMED
    )
    print(f"threshold {threshold}: unlisted birds named, recall, precision")
    for title, wanted in (
        ("all", lambda _: True),
        ("the held-out fold", lambda recording: "train" in recording.path.parts[-3]),
        ("more.csv", lambda recording: "more" in recording.path.parts[-3]),
    ):
        print(f"  {title}", np.round(by_recording(run, scores, confidence >= threshold, wanted), 3))
    for low in (0.5, 0.6, 0.7, 0.8, 0.9):
        inside = (confidence >= low) & (confidence < low + 0.1)
        print(f"  from {low}: {scores['ground_truth'][inside].mean():.2f} of {inside.sum()} right")
    return threshold


def choose_allowances(trials, scores, exhaustive, threshold):
    """The cheapest that keep their promise on the parts that they were not fitted on."""
    reference = exhaustive >= threshold
    affordable = []
    for allowed in CANDIDATES:
        results = [
            cascade(fit_early_exits(manifest, others, allowed), part)
            for manifest, others, part in trials
        ]
        confidence, reached = map(np.concatenate, zip(*results, strict=True))
        changed = ((confidence >= threshold) != reference).sum() / reference.sum()
        mrr_lost = mrr(exhaustive, scores) - mrr(confidence, scores)
        cost = np.append(0, MEMBER_COSTS.cumsum())[reached].mean()
        print(f"{allowed}: {changed:.2%} changed, {mrr_lost:.4f} of MRR lost, cost {cost:.2f}")
        if changed <= MOST_CHANGED and mrr_lost <= MOST_MRR_LOST:
            affordable.append((cost, allowed))
    return min(affordable)[1]


@app.command()
def main(cache: Path, write: bool = False):
    """Scores are kept in `cache`. With --write, the starter gets the new manifest."""
    run, parts = scored_parts(cache)
    starter = Bundle.load(STARTER).manifest
    scores = joined(parts)
    others = [calibration_set([each for each in parts if each is not part]) for part in parts]
    manifests = [fit(starter, each) for each in others]
    exhaustive = np.concatenate(
        [cascade(*pair, exhaustive=True)[0] for pair in zip(manifests, parts, strict=True)]
    )
    chosen = {"min_confidence": choose_threshold(run, scores, exhaustive)}
    manifests = [each.model_copy(update=chosen) for each in manifests]
    trials = list(zip(manifests, others, parts, strict=True))
    allowed = choose_allowances(trials, scores, exhaustive, chosen["min_confidence"])
    print("chosen:", allowed, "" if allowed == USUAL_ALLOWANCES else "(not the usual ones)")

    everything = calibration_set(parts)
    fitted = fit_early_exits(
        fit(starter, everything).model_copy(update=chosen), everything, allowed
    )
    print(
        f"{len(everything.presence)} intervals:",
        fitted.weights,
        fitted.gate_threshold,
        *fitted.exits,
        sep="\n  ",
    )
    for title, manifest in (("as shipped", starter), ("as fitted", fitted)):
        reached = cascade(manifest, scores)[1]
        print(
            f"reaching each member, {title}:",
            [round(float(np.mean(reached > at)), 2) for at in range(4)],
        )
    if write:
        Bundle(STARTER, fitted).saved()


if __name__ == "__main__":
    sys.exit(app())
