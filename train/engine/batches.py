"""Batches for one member: drawn on the host, then mixed, pictured and warped on the device."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from monitor.evaluation.ranking import Bools
from train.augment.blending import blend
from train.augment.distance import Propagation
from train.augment.mixing import BatchPlan, Mixer, Mixing
from train.augment.warping import warp
from train.augment.waveforms import mix
from train.data.contexts import Contexts
from train.data.pools import Pools
from train.models.frontend import BatchFrontEnd
from train.recipe import MemberRecipe
from train.run import Run


class Batch(NamedTuple):
    inputs: list[Tensor]  # pictures (batch, rows, frames), then any contexts (batch, 7)
    targets: Tensor  # (batch, outputs)
    teacher_inputs: list[Tensor]  # the same examples, as each teacher's pictures

    @property
    def tensors(self) -> list[Tensor]:
        return [self.targets, *self.inputs, *self.teacher_inputs]


class Batches:
    def __init__(self, run: Run, member: MemberRecipe, usable: Bools, device: torch.device) -> None:
        spec, recordings = member.front_end, run.plan.recordings
        self._member, self._device = member, device
        pools, audio = (
            Pools(recordings, run.columns, run.backgrounds, usable, member.mixing.balance),
            run.audio(member),
        )

        def mixer(config: Mixing) -> Mixer:
            return Mixer(config, pools, audio, spec.window_size, len(run.plan.labels))

        self.mixer = mixer(member.mixing)
        self._sites = []  # with the target of the examples that each is blended into, and their share
        if pools.has("site"):
            site = Mixing(foreground={"site": 1})
            quiet = Mixing(foreground={"site": 1}, parts={"noise_only": 1})
            self._sites = [
                (mixer(site), 1, member.blending.site),
                (mixer(quiet), 0, member.blending.site_quiet),
            ]
        self._propagation = Propagation(member.distance, spec.rate_hz, self.mixer.size, device)
        self._front_end = BatchFrontEnd(spec, device)
        self._teachers = [
            BatchFrontEnd(each.front_end, device) for each in run.plan.recipe.teachers_of(member)
        ]
        self._contexts = (
            Contexts(recordings, run.columns, usable) if member.network.reads_context else None
        )

    def draw(self, count: int, rng: np.random.Generator) -> BatchPlan:
        """The host's part, which other processes may do ahead of time."""
        return self.mixer.draw(count, rng)

    def waves(self, draw: BatchPlan, rng: np.random.Generator) -> Tensor:
        return mix(draw, self._member.mixing, self._propagation, self._device, rng)

    def _blended(
        self, spectrograms: Tensor, targets: Tensor, draw: BatchPlan, rng: np.random.Generator
    ) -> None:
        member, count = self._member, len(spectrograms)
        rows = np.flatnonzero(rng.random(count) < member.blending.blocks).tolist()
        others = rng.integers(count, size=len(rows)).tolist()
        for mixer, target, share in self._sites:
            chosen = np.flatnonzero(
                (draw.targets["gate"][:, 0] == target) & (rng.random(count) < share)
            ).tolist()
            if chosen:
                site = torch.from_numpy(mixer.draw(len(chosen), rng).chunks).to(spectrograms)
                spectrograms[chosen] = blend(
                    spectrograms[chosen], self._front_end(site), member.front_end
                )
        if rows:
            spectrograms[rows] = blend(spectrograms[rows], spectrograms[others], member.front_end)
            targets[rows] = torch.maximum(targets[rows], targets[others])

    def finish(self, draw: BatchPlan, rng: np.random.Generator) -> Batch:
        member, waves, seed = self._member, self.waves(draw, rng), rng.integers(2**63)
        spectrograms, *teacher_inputs = (  # one seed warps them alike
            warp(
                each.unresized(waves),
                (draw.durations // each.spec.hop_size + 1).astype(float),
                each.spec,
                member.warping,
                np.random.default_rng(seed),
            )
            for each in (self._front_end, *self._teachers)
        )
        targets = torch.tensor(draw.targets[member.role], device=self._device)
        self._blended(spectrograms, targets, draw, rng)
        inputs = [spectrograms]
        if self._contexts:
            contexts = self._contexts.for_training(
                draw.foregrounds, member.network.context_dropout, rng
            )
            inputs.append(torch.from_numpy(contexts).to(self._device))
        return Batch(inputs, targets, teacher_inputs)

    def make(self, count: int, rng: np.random.Generator) -> Batch:
        return self.finish(self.draw(count, rng), rng)
