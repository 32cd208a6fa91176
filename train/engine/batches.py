"""Batches for one member: planned on the host, then mixed, transformed and warped on the device."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from monitor.evaluation.ranking import Bools
from train.augment.batch_plan import BatchPlan
from train.augment.blending import blend, blocks_mixing, choose_pairs
from train.augment.distance import Propagation
from train.augment.mixing import Mixer
from train.augment.mixing_options import Mixing
from train.augment.warping import warp
from train.augment.waveforms import mix
from train.data.contexts import Contexts
from train.data.pools import Pools
from train.models.frontend import BatchFrontEnd
from train.recipe import MemberRecipe
from train.run import Run

BIRD_POOLS = ("listed", "other", "bird", "stranger")


class Batch(NamedTuple):
    inputs: list[Tensor]  # spectrograms (batch, rows, frames), then any contexts (batch, 7)
    targets: Tensor  # (batch, outputs)
    teacher_inputs: list[Tensor]  # the same examples, as each teacher's spectrograms
    soft_targets: list[Tensor]  # (batch, outputs) from a teacher that is a bundle, if there is one

    @property
    def tensors(self) -> list[Tensor]:
        return [self.targets, *self.inputs, *self.teacher_inputs, *self.soft_targets]

    def with_tensors(self, tensors: Iterable[Tensor]) -> "Batch":
        """A batch of the same form, from others in the order of `self.tensors`."""
        targets, *rest = tensors
        remaining = iter(rest)
        inputs, teacher_inputs, soft_targets = (
            list(islice(remaining, len(own)))
            for own in (self.inputs, self.teacher_inputs, self.soft_targets)
        )
        return Batch(inputs, targets, teacher_inputs, soft_targets)


class _SiteAudio(NamedTuple):
    """A kind of audio from the site, and the examples that it is blended into."""

    mixer: Mixer
    gate_target: int  # 1 for the examples with a bird, 0 for those without
    share: float  # of those examples


def _with_added_birds(member: MemberRecipe) -> Mixing:
    """With `site_adds`, birds are drawn so often that as many as before stay unblended."""
    if not member.blending.site_adds:
        return member.mixing
    factor = 1 / (1 - member.blending.site)
    foreground = {
        pool: share * factor if pool in BIRD_POOLS else share
        for pool, share in member.mixing.foreground.items()
    }
    return member.mixing.model_copy(update={"foreground": foreground})


class Batches:
    """Makes a member's batches from the recordings that are marked `usable`."""

    def __init__(self, run: Run, member: MemberRecipe, usable: Bools, device: torch.device) -> None:
        self._member = member
        self._device = device
        spec = member.front_end
        recordings = run.plan.recordings
        soft_labels = run.soft_labels if member.role == "species" else None
        pools = Pools(
            recordings,
            run.columns,
            run.backgrounds,
            usable,
            member.mixing.balance,
            soft_labels.unlabelled_weights if soft_labels else None,
        )
        audio = self._audio = run.audio(member)

        def mixer(config: Mixing) -> Mixer:
            return Mixer(config, pools, audio, spec.window_size, len(run.plan.labels), soft_labels)

        self.mixer = mixer(_with_added_birds(member) if pools.has("site") else member.mixing)
        self._site_audio = []
        if pools.has("site"):
            anything = mixer(Mixing(foreground={"site": 1}))
            quiet = mixer(Mixing(foreground={"site": 1}, parts={"noise_only": 1}))
            self._site_audio = [
                _SiteAudio(anything, gate_target=1, share=member.blending.site),
                _SiteAudio(quiet, gate_target=0, share=member.blending.site_quiet),
            ]
        self._propagation = Propagation(member.distance, spec.rate_hz, self.mixer.size, device)
        self._front_end = BatchFrontEnd(spec, device)
        self._teacher_front_ends = [
            BatchFrontEnd(teacher.front_end, device)
            for teacher in run.plan.recipe.teachers_of(member)
        ]
        self._contexts = None
        if member.network.reads_context:
            self._contexts = Contexts(recordings, run.columns, usable)

    def make(self, count: int, rng: np.random.Generator) -> Batch:
        """Plan a batch, and finish it."""
        return self.finish(self.draw(count, rng), rng)

    def draw(self, count: int, rng: np.random.Generator) -> BatchPlan:
        """The host's part, which loader workers may do ahead of time."""
        return self.mixer.draw(count, rng)

    def waves(self, plan: BatchPlan, rng: np.random.Generator) -> Tensor:
        """(batch, samples)"""
        return mix(plan, self._member.mixing, self._propagation, self._device, rng)

    def finish(self, plan: BatchPlan, rng: np.random.Generator) -> Batch:
        """The device's part: from a plan to what the network and its teachers read."""
        member = self._member
        waves = self.waves(plan, rng)

        warp_seed = int(rng.integers(2**63))  # shared, so that all get the same warps
        spectrograms = self._warped(self._front_end, waves, plan, warp_seed)
        teacher_inputs = [
            self._warped(front_end, waves, plan, warp_seed)
            for front_end in self._teacher_front_ends
        ]

        targets = torch.tensor(plan.targets[member.role], device=self._device)
        pairs = choose_pairs(len(spectrograms), member.blending.blocks, rng)
        is_blended = member.blending.blocks or self._site_audio
        levels_db = self._recorded_levels_db(plan) if is_blended else None
        self._test_mixing(spectrograms, plan, levels_db, rng)
        blocks_mixing(spectrograms, targets, pairs, member.front_end, levels_db)

        inputs = [spectrograms]
        if self._contexts:
            dropout = member.network.context_dropout
            contexts = self._contexts.for_training(plan.foregrounds, dropout, rng)
            inputs.append(torch.from_numpy(contexts).to(self._device))
        soft_targets = []
        if "teacher" in plan.targets and member.can_distil:
            soft_targets.append(torch.tensor(plan.targets["teacher"], device=self._device))
        return Batch(inputs, targets, teacher_inputs, soft_targets)

    def _warped(
        self, front_end: BatchFrontEnd, waves: Tensor, plan: BatchPlan, seed: int
    ) -> Tensor:
        """(batch, samples) -> (batch, *front_end.spec.shape)"""
        spec = front_end.spec
        frames = (plan.durations // spec.hop_size + 1).astype(float)
        rng = np.random.default_rng(seed)
        return warp(front_end.unresized(waves), frames, spec, self._member.warping, rng)

    def _recorded_levels_db(self, plan: BatchPlan) -> Tensor | None:
        """(batch,): how loud each foreground is in its file. None if the front end shows no level."""
        if self._member.front_end.reference != "peak":
            return None
        _, firsts = np.unique(plan.rows, return_index=True)
        chunks = torch.from_numpy(plan.chunks[firsts]).to(self._device).float()
        peaks_db = [0 if at is None else self._audio.peak_db(at) for at in plan.foregrounds]
        return self._front_end.peak_db(chunks) + chunks.new_tensor(peaks_db)

    def _test_mixing(
        self,
        spectrograms: Tensor,
        plan: BatchPlan,
        levels_db: Tensor | None,
        rng: np.random.Generator,
    ) -> None:
        """Blend the site's audio into some of the examples, in place."""
        for site in self._site_audio:
            is_eligible = plan.targets["gate"][:, 0] == site.gate_target
            is_chosen = rng.random(len(spectrograms)) < site.share
            rows = np.flatnonzero(is_eligible & is_chosen).tolist()
            if not rows:
                continue
            site_plan = site.mixer.draw(len(rows), rng)
            of_site = self._front_end(torch.from_numpy(site_plan.chunks).to(spectrograms))
            louder_db = self._recorded_levels_db(site_plan)
            if louder_db is not None and levels_db is not None:
                louder_db -= levels_db[rows]
            spec = self._member.front_end
            spectrograms[rows] = blend(spectrograms[rows], of_site, spec, louder_db)
