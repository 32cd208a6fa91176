"""How a network does on the fold that it never trains on."""

import math
from collections.abc import Iterator
from itertools import batched, product

import numpy as np
import torch
from torch import Tensor, nn

from monitor.audio.samples import Floats
from monitor.evaluation.ranking import Curve, ranking_precision
from monitor.models.context import context
from monitor.pipeline.cascade import pool
from train.augment.blending import Blending
from train.augment.distance import Distance
from train.augment.mixing_options import Mixing
from train.augment.warping import Warping
from train.data.audio_cache import Int16Array, read_circular
from train.engine.batches import Batches
from train.models.frontend import BatchFrontEnd
from train.models.losses import activate
from train.recipe import MemberRecipe
from train.run import Run

MIXTURE_BATCHES = 16
BATCH_SIZE = 32
SCORED_S = 10  # of each recording, from its start
WHOLE_OVERLAP = 0.1


@torch.no_grad()
def _scores(member: MemberRecipe, network: nn.Module, inputs: list[Tensor]) -> Floats:
    return activate(member.optimiser, network(*inputs)).cpu().numpy()


def _windows(run: Run, member: MemberRecipe) -> Iterator[tuple[int, Int16Array]]:
    """(recording, window) for the windows of the held-out recordings of listed species."""
    audio = run.audio(member)
    spec = member.front_end
    for index in np.flatnonzero(run.held_out(member) & (run.columns >= 0)).tolist():
        channels = audio.original(index)
        hop_size = round(spec.window_size * (1 - WHOLE_OVERLAP))
        size = max(1, channels.shape[1] - spec.window_size + hop_size)
        if member.optimiser.validate_on == "start":
            channels = channels[:1]
            hop_size = spec.window_size
            size = min(channels.shape[1], SCORED_S * spec.rate_hz)
        for wave, start in product(channels, range(0, size, hop_size)):
            window = np.empty(spec.window_size, np.int16)
            read_circular(wave, start, window)
            yield index, window


def _species_mrr(run: Run, member: MemberRecipe, network: nn.Module, device: torch.device) -> float:
    """The mean reciprocal rank of the right species, over the held-out recordings as they are."""
    front_end = BatchFrontEnd(member.front_end, device)
    scores: dict[int, list[Floats]] = {}
    for batch in batched(_windows(run, member), BATCH_SIZE):  # cuDNN plans anew for each shape
        indices, windows = zip(*batch, strict=True)
        inputs = [front_end(torch.from_numpy(np.stack(windows)).to(device).float())]
        if member.network.reads_context:
            rows = (run.plan.recordings[index] for index in indices)
            contexts = np.stack([context(row.place, row.when) for row in rows])
            inputs.append(torch.from_numpy(contexts).to(device))
        for index, window_scores in zip(indices, _scores(member, network, inputs), strict=True):
            scores.setdefault(index, []).append(window_scores)
    columns = np.arange(len(run.plan.labels))
    pooling = "mean_square" if member.optimiser.validate_on == "start" else "mean"
    reciprocal_ranks = []
    for index, by_window in scores.items():
        pooled = pool(np.stack(by_window), pooling)
        reciprocal_ranks.append(ranking_precision(pooled, columns == run.columns[index]))
    return float(np.mean(reciprocal_ranks))


def mixture_auc(
    run: Run,
    member: MemberRecipe,
    network: nn.Module,
    device: torch.device,
    blending: Blending | None = None,
) -> float:
    """The area under the ROC curve, on a fixed set of mixtures of the held-out recordings."""
    tested = member.model_copy(update={"blending": blending or Blending()})
    batches = Batches(run, tested, ~run.trains_on(member), device)
    rng = np.random.default_rng(0)
    scores = []
    truth = []
    for _ in range(MIXTURE_BATCHES):
        batch = batches.make(BATCH_SIZE, rng)
        scores.append(_scores(member, network, batch.inputs)[:, 0])
        truth.append(batch.targets[:, 0].cpu().numpy() > 0)
    return Curve(np.concatenate(scores), np.concatenate(truth)).area_under_roc()


def _teacher_mrr(run: Run, member: MemberRecipe, network: nn.Module, device: torch.device) -> float:
    """The same for the teacher's best detection, in a fixed set of held-out unlabelled windows."""
    assert run.plan.teacher
    plain = {
        "mixing": Mixing(foreground={"unlabelled": 1}),
        "distance": Distance(),
        "warping": Warping(),
    }
    batches = Batches(run, member.model_copy(update=plain), run.held_out(member), device)
    rng = np.random.default_rng(0)
    reciprocal_ranks = []
    for _ in range(MIXTURE_BATCHES):
        plan = batches.draw(BATCH_SIZE, rng)
        scores = _scores(member, network, batches.finish(plan, rng).inputs)
        for own, taught in zip(scores, plan.targets["teacher"], strict=True):
            if taught.max() >= run.plan.teacher.min_confidence:
                reciprocal_ranks.append(ranking_precision(own, taught == taught.max()))
    return float(np.mean(reciprocal_ranks)) if reciprocal_ranks else math.nan


def validate(run: Run, member: MemberRecipe, network: nn.Module, device: torch.device) -> float:
    """MRR for a species member, and AUC for the others. NaN if too little is held out."""
    if not (run.held_out(member) & (run.columns >= 0)).any():
        is_taught = member.role == "species" and (run.held_out(member) & run.unlabelled).any()
        return _teacher_mrr(run, member, network, device) if is_taught else math.nan
    if member.role == "species":
        return _species_mrr(run, member, network, device)
    return mixture_auc(run, member, network, device)
