"""Adapting a gate to a site can do harm, so a twin trains without the site, and the better stays."""

import logging
import math
from itertools import compress

import torch

from train.augment.blending import Blending
from train.engine.validation import mixture_auc
from train.recipe import MemberRecipe
from train.run import CHECKPOINT, UNADAPTED, Run, snapshot_names

log = logging.getLogger(__name__)

TWIN_FOLDER = "without.site"  # no member can have this name
TRIAL = Blending(site=0.5, site_quiet=0.5)  # with or without a bird, so that the site is no clue


def runs_to_train(run: Run, member: MemberRecipe) -> list[Run]:
    """The run, and for a gate that adapts, its twin: the same but for the site's audio."""
    plan = run.plan
    is_labelled = [recording.kind != "site" for recording in plan.recordings]
    blends = member.blending.site or member.blending.site_quiet
    if member.role != "gate" or not blends or all(is_labelled):
        return [run]
    without_site = {
        "recordings": tuple(compress(plan.recordings, is_labelled)),
        "folds": tuple(run.folds[is_labelled].tolist()),
    }
    return [run, Run.start(run.folder / TWIN_FOLDER, plan.model_copy(update=without_site))]


def _best_weights(run: Run, member: MemberRecipe) -> dict[str, torch.Tensor]:
    history = (run.load(member) or {})["history"]
    name, *_ = snapshot_names(member, history) or [CHECKPOINT]
    weights: dict[str, torch.Tensor] = (run.load(member, name) or {})["network"]
    return weights


def keep_better_gate(run: Run, twin: Run, member: MemberRecipe, device: torch.device) -> None:
    """Have the twin's weights exported, unless the adapted ones do as well on held-out audio."""

    def auc(own: Run) -> float:
        if not run.held_out(member).any():
            return math.nan
        network = run.network(member, _best_weights(own, member)).to(device).eval()
        return round(mixture_auc(run, member, network, device, TRIAL), 3)

    adapted, plain = auc(run), auc(twin)
    scores = f"held-out AUC {adapted:.3f} with --site and {plain:.3f} without"
    if math.isnan(adapted):
        scores = "too little is held out to test the adapted gate"
    if adapted >= plain:
        run.path_of(member, UNADAPTED).unlink(missing_ok=True)
        log.info("%s: %s, so the adapted gate is kept", member.name, scores)
    else:
        run.save(member, {"network": _best_weights(twin, member)}, UNADAPTED)
        log.warning("%s: %s, so the unadapted gate is kept", member.name, scores)
