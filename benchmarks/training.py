"""What augmentation costs a training step, beside a per-sample librosa and Pillow pipeline."""

import tempfile
import time
from collections import deque
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer
from PIL import Image, ImageEnhance

from tests.support import CORPUS
from train.cli.plan import make_plan
from train.engine.loop import Trainer
from train.engine.ranks import process_group
from train.recipe import Recipe, expanded
from train.run import Run


def per_sample(audio, count, rng):
    """As the paper describes it, less the sound elements: seven chunks, mel, pieces, resize, jitter."""
    import librosa

    size = 5 * audio.rate_hz
    chunks = (
        np.resize(np.roll(audio.original(index)[0], rng.integers(size)), size)
        for index in rng.integers(count, size=7)
    )
    wave = sum(chunk * np.float32(rng.random()) for chunk in chunks)
    mel = librosa.feature.melspectrogram(
        y=wave, sr=audio.rate_hz, n_fft=1024, hop_length=256, n_mels=256, fmin=160, fmax=10_300
    )
    image = Image.fromarray(
        np.uint8(2.55 * (librosa.power_to_db(mel, ref=np.max, top_db=100) + 100))
    )
    pieces = [
        image.crop((at, 0, at + 55, 256)).resize(
            (int(55 * rng.uniform(0.9, 1.1)), 256), Image.LANCZOS
        )
        for at in range(0, 385, 55)
    ]
    image = Image.fromarray(np.hstack(pieces)).resize((299, 299), Image.LANCZOS).convert("RGB")
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = enhancer(image).enhance(rng.uniform(0.7, 1.3))
    return np.asarray(image, np.float32)


class StepRates(NamedTuple):
    """In examples a second."""

    ready: float
    augmented: float
    augmentation_alone: float

    def __str__(self):
        return (
            f"{self.augmented:,.1f} examples a second; a step takes "
            f"{self.ready / self.augmented:.2f} times one on ready tensors; "
            f"augmentation alone makes {self.augmentation_alone:,.0f}"
        )


def step_rates(run, rank, steps):
    """Of the run's last member."""
    member = run.plan.recipe.members[-1]
    trainer = Trainer(run, member, rank)
    settling = trainer.loader_workers + 1  # batches that may be planned before the clock starts
    last = settling + steps

    def rate(batches, take):
        trainer.step = 0
        times_s = []
        for number, batch in enumerate(batches(), 1):
            value = take(batch)
            if number in (settling, last):
                value.sum().item()  # waits for the device
                times_s.append(time.perf_counter())
        return steps * member.optimiser.batch_size / (times_s[1] - times_s[0])

    fresh = partial(trainer.upcoming, last)
    ready = deque(fresh(), maxlen=8)  # also fills the cache
    return StepRates(
        ready=rate(lambda: islice(cycle(ready), last), trainer.take_step),
        augmented=rate(fresh, trainer.take_step),
        augmentation_alone=rate(fresh, lambda batch: batch.inputs[0]),
    )


def main(
    recipe: str = "lasseck-m1",
    batch_size: int = 100,
    steps: int = 3,
    recordings: int = 40,
    with_librosa: bool = False,
):
    loaded = Recipe.model_validate(
        expanded(
            {
                "base": recipe,
                "every_member": {
                    "network": {"pretrained": False},
                    "optimiser": {"batch_size": batch_size},
                },
            }
        )
    )
    plan = make_plan(loaded, [CORPUS / "species/train.csv"], None)
    plan = plan.model_copy(
        update={"recordings": plan.recordings[:: len(plan.recordings) // recordings]}
    )
    with tempfile.TemporaryDirectory() as scratch, process_group("auto") as rank:
        run = Run(Path(scratch), plan)
        member = loaded.members[-1]
        print(f"{member.name} on {rank.device}: {step_rates(run, rank, steps)}")
        if with_librosa:
            audio, rng = run.audio(member), np.random.default_rng(0)
            for _ in range(2):  # the first round compiles
                began_s = time.perf_counter()
                for _ in range(50):
                    per_sample(audio, len(plan.recordings), rng)
            print(
                f"librosa and Pillow, in one process: {50 / (time.perf_counter() - began_s):.0f} samples a second"
            )


if __name__ == "__main__":
    typer.run(main)
