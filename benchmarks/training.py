"""What augmentation costs a training step, beside a per-sample librosa and Pillow pipeline."""

import tempfile
import time
from collections import deque
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import typer
from PIL import Image, ImageEnhance

from tests.support import CORPUS
from train.cli.train import make_plan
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
        run, member = Run(Path(scratch), plan), loaded.members[-1]
        trainer = Trainer(run, member, rank)
        settling = trainer.drawers + 1  # batches that may be drawn before the clock starts
        last = settling + steps

        def rate(batches, take):
            trainer.step, times_s = 0, []
            for number, batch in enumerate(batches(), 1):
                value = take(batch)
                if number in (settling, last):
                    value.sum().item()  # waits for the device
                    times_s.append(time.perf_counter())
            return steps * batch_size / (times_s[1] - times_s[0])

        fresh = partial(trainer.upcoming, last)
        ready = deque(fresh(), maxlen=8)  # also fills the cache
        bare = rate(lambda: islice(cycle(ready), last), trainer.take_step)
        whole, alone = rate(fresh, trainer.take_step), rate(fresh, lambda batch: batch.inputs[0])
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
