"""The one training loop."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np
import torch
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from torch import Tensor

from monitor.common.errors import SongpostError
from monitor.common.processes import usable_cores
from train.data.audio_cache import Int16Array
from train.engine.batches import Batch, Batches
from train.engine.loader import Drawn, drawn_ahead
from train.engine.plots import draw_curves
from train.engine.ranks import Rank
from train.engine.step import Learner
from train.engine.validation import validate
from train.models.optimiser import build_optimiser, learning_rate
from train.recipe import MemberRecipe
from train.run import Run, snapshot_names

log = logging.getLogger(__name__)

CHECKPOINT_EVERY_S = 120
MOST_DRAWERS = 14


class Trainer:
    """Trains one member. Each step has its own seed, so a resumed run ends as an unbroken one."""

    def __init__(self, run: Run, member: MemberRecipe, rank: Rank) -> None:
        self._run, self._member, self._rank, self._config = run, member, rank, member.optimiser
        checkpoint = run.load(member) or {}
        torch.manual_seed(run.plan.recipe.seed)
        self.network = run.network(member, checkpoint.get("network")).to(rank.device)
        self.network.to(memory_format=torch.channels_last)
        self._learner = Learner(run, member, self.network, rank)
        self._count = max(2, self._config.batch_size // rank.world_size)
        self.drawers = (
            max(1, min(usable_cores() // rank.local_world_size - 1, MOST_DRAWERS))
            if rank.device.type == "cuda"
            else 1
        )
        self._optimiser = build_optimiser(self._config, self.network)
        self.batches = Batches(run, member, ~run.held_out(member), rank.device)
        self.step: int = checkpoint.get("step", 0)
        self.history: list[dict[str, float]] = checkpoint.get("history", [])
        if checkpoint:
            self._optimiser.load_state_dict(checkpoint["optimiser"])

    @property
    def rate(self) -> float:
        return learning_rate(
            self._config, self.step, [line["score"] for line in self.history if "score" in line]
        )

    def _draw(self, step: int, into: Int16Array) -> Drawn:
        rng = np.random.default_rng(
            [self._run.plan.recipe.seed, step, self._rank.number, *self._member.name.encode()]
        )
        return self.batches.draw(self._count, rng, into), rng

    def upcoming(self, last: int) -> Iterator[Batch]:
        """Batches up to a step. A GPU makes each on a stream of its own, beside the step before."""
        aside = torch.cuda.Stream() if self._rank.device.type == "cuda" else None  # type: ignore[no-untyped-call]
        steps, shape = range(self.step, last), self.batches.most_chunks(self._count)
        for draw, rng in drawn_ahead(
            self._draw, steps, shape, self.drawers, pinned=aside is not None
        ):
            torch.manual_seed(int(rng.integers(2**31)))
            with torch.cuda.stream(aside) if aside is not None else nullcontext():
                batch = self.batches.finish(draw, rng)
            if aside is not None:
                torch.cuda.current_stream().wait_stream(aside)
                for tensor in batch.tensors:
                    tensor.record_stream(torch.cuda.current_stream())
            yield batch

    def take_step(self, batch: Batch) -> Tensor:
        for group in self._optimiser.param_groups:
            group["lr"] = self.rate
        value = self._learner.learn(batch)
        self._optimiser.step()
        self.step += 1
        return value

    def _record(self, losses: list[Tensor], *, validating: bool) -> None:
        run, member, is_first = self._run, self._member, self._rank.number == 0
        line = {"step": self.step, "loss": torch.stack(losses).mean().item()}
        if not math.isfinite(line["loss"]):
            raise SongpostError(
                f"{member.name} diverged by step {self.step}; lower its learning_rate"
            )
        if validating:
            score = self._rank.broadcast(
                validate(run, member, self.network.eval(), self._rank.device) if is_first else 0
            )
            line |= {} if math.isnan(score) else {"score": score}
            self.network.train()
        self.history.append(line)
        if not is_first:
            return
        weights, best = {"network": self.network.state_dict()}, snapshot_names(member, self.history)
        if f"snapshot-{self.step}" in best:
            run.save(member, weights, f"snapshot-{self.step}")
        run.save(
            member,
            {
                **weights,
                "optimiser": self._optimiser.state_dict(),
                "step": self.step,
                "history": self.history,
                "finished": not self.rate,
            },
        )
        for path in (run.folder / member.name).glob("snapshot-*.pt"):
            if path.stem not in best:
                path.unlink()
        metric = "MRR" if member.role == "species" else "AUC"
        draw_curves(self.history, metric, run.folder / member.name / "curves.png")
        log.info(
            "%s: step %d, loss %.4g%s",
            member.name,
            self.step,
            line["loss"],
            f", {metric} {line['score']:.3f}" if "score" in line else "",
        )

    def train(self, max_steps: int | None = None) -> None:
        config = self._config
        last = min(config.steps, max_steps or config.steps)
        losses, saved_s = [], time.monotonic()
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(
            *columns, console=Console(stderr=True), disable=self._rank.number > 0
        ) as progress:
            task = progress.add_task(self._member.name, total=last, completed=self.step)
            for batch in self.upcoming(last):
                if not self.rate:
                    break
                losses.append(self.take_step(batch))
                progress.advance(task)
                validating = self.step % config.validate_every == 0 or self.step == config.steps
                if (
                    validating
                    or self.step == last
                    or time.monotonic() - saved_s > CHECKPOINT_EVERY_S
                ):
                    self._record(losses, validating=validating)
                    losses, saved_s = [], time.monotonic()
