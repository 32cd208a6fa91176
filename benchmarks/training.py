"""What augmentation costs a training step, beside a per-sample librosa and Pillow pipeline."""

import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import typer
from PIL import Image, ImageEnhance

from tests.support import CORPUS
from train.command import make_plan
from train.loop import Trainer
from train.ranks import joined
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
    with tempfile.TemporaryDirectory() as scratch, joined("auto") as rank:
        run, member = Run(Path(scratch), plan), loaded.members[-1]
        trainer = Trainer(run, member, rank)
        ready = list(trainer.upcoming(steps + 1))  # also fills the cache

        def rate(batches):
            began_s = time.perf_counter()
            torch.stack([trainer.take_step(batch) for batch in batches]).sum().item()
            trainer.step = 0
            return steps * batch_size / (time.perf_counter() - began_s)

        rate(ready[:1])
        bare, whole = rate(ready[1:]), rate(trainer.upcoming(steps))
        began_s = time.perf_counter()
        sum(batch.inputs[0].sum().item() for batch in trainer.upcoming(steps))
        alone = steps * batch_size / (time.perf_counter() - began_s)
        print(
            f"{member.name} on {rank.device}, samples a second: {bare:.2f} on ready tensors, {whole:.2f} augmented (a step takes {bare / whole:.2f} times as long); augmentation alone {alone:.0f}"
        )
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
