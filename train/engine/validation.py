"""How a network does on the fold that it never trains on."""

import numpy as np
import torch
from torch import Tensor, nn

from monitor.audio.samples import Floats
from monitor.common.place import context
from monitor.evaluation.ranking import Curve, ranking_precision
from monitor.pipeline.cascade import pool
from train.augment.blending import Blending
from train.data.audio_cache import read_circular
from train.engine.batches import Batches
from train.models.frontend import BatchFrontEnd
from train.models.optimiser import activate
from train.recipe import MemberRecipe
from train.run import Run

MIXTURE_BATCHES, BATCH_SIZE = 16, 32
SCORED_S, RECORDINGS_AT_ONCE = 10, 16


@torch.no_grad()
def _scores(member: MemberRecipe, network: nn.Module, inputs: list[Tensor]) -> Floats:
    return activate(member.optimiser, network(*inputs)).cpu().numpy()


def _species_mrr(run: Run, member: MemberRecipe, network: nn.Module, device: torch.device) -> float:
    """Held-out recordings as they are, each ranked by the mean of its squared scores."""
    audio, spec = run.audio(member), member.front_end
    front_end, ranks = BatchFrontEnd(spec, device), []
    held_out = np.flatnonzero(run.held_out(member) & (run.columns >= 0)).tolist()
    for at in range(0, len(held_out), RECORDINGS_AT_ONCE):
        indices, windows = held_out[at : at + RECORDINGS_AT_ONCE], []
        for wave in (audio.original(index)[0] for index in indices):
            count = -(-min(wave.size, SCORED_S * spec.rate_hz) // spec.window_size)
            windows.append(np.empty((count, spec.window_size), np.int16))
            read_circular(wave, 0, windows[-1].ravel())
        counts = [len(own) for own in windows]
        inputs = [front_end(torch.from_numpy(np.concatenate(windows)).to(device).float())]
        if member.network.reads_context:
            rows = (run.plan.recordings[index] for index in indices)
            contexts = np.repeat([context(row.place, row.when) for row in rows], counts, axis=0)
            inputs.append(torch.from_numpy(contexts).to(device))
        scores = np.split(_scores(member, network, inputs), np.cumsum(counts)[:-1])
        ranks += [
            ranking_precision(pool(own, "mean_square"), np.arange(own.shape[1]) == column)
            for own, column in zip(scores, run.columns[indices], strict=True)
        ]
    return float(np.mean(ranks)) if ranks else float("nan")


def validate(run: Run, member: MemberRecipe, network: nn.Module, device: torch.device) -> float:
    """MRR for a species member; for the others, AUC on held-out mixtures. NaN with too little."""
    if member.role == "species":
        return _species_mrr(run, member, network, device)
    if not (run.held_out(member) & (run.columns >= 0)).any():
        return float("nan")
    batches = Batches(
        run, member.model_copy(update={"blending": Blending()}), run.held_out(member), device
    )
    rng, scores, truth = np.random.default_rng(0), [], []
    for _ in range(MIXTURE_BATCHES):
        inputs, targets, _ = batches.make(BATCH_SIZE, rng)
        scores.append(_scores(member, network, inputs)[:, 0])
        truth.append(targets[:, 0].cpu().numpy() > 0)
    return Curve(np.concatenate(scores), np.concatenate(truth)).area_under_roc()
