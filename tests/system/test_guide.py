"""The guide to training for a region, run as it is written."""

import json
import re
import shlex

import numpy as np

from tests import toys
from tests.support import ROOT, songpost, synthetic_song, until, write
from tests.support.training import SPECIES, TINY


def test_the_commands_of_the_regional_guide(xeno_canto, tmp_path, broker, heard):
    guide = (ROOT / "docs/how-to/your-region.md").read_text()
    (tmp_path / "annotated").mkdir()
    write(tmp_path / "annotated/dawn.wav", synthetic_song())
    (tmp_path / "annotated/dawn.txt").write_text(f"0\t5\t{SPECIES[0]}\n")
    write(tmp_path / "noise/rain.wav", np.random.default_rng(0).normal(0, 0.1, 240_000))
    for take in range(4):
        write(tmp_path / f"audio/{take}.wav", toys.hum(0.9, 0.6 + take / 10), 8000)
    toys.bundle(tmp_path / "birdnet-2.4")
    small = {"network": TINY["members"][0]["network"], "optimiser": {"batch_size": 3}}
    recipes = {
        "starter": TINY,
        "distil": {"base": "distil", "folds": 2, "every_member": small},
    }
    for name, recipe in recipes.items():
        (tmp_path / f"{name}.yaml").write_text(json.dumps(recipe))
    short_cuts = {
        "fetch": ["--pause-s", "0"],
        "train": ["--max-steps", "1"],
        "export": ["--fit-intervals", "2"],
        "run": [
            "--source",
            "annotated/dawn.wav",
            "--mqtt",
            broker.url,
            "--port",
            "0",
            "--min-confidence",
            "0",
            "--data-dir",
            "data",
        ],
    }
    commands = [shlex.split(line)[1:] for line in re.findall(r"(?m)^songpost .*", guide)]
    assert [words[0] for words in commands] == [
        "train",
        "export",
        "export",
        "evaluate",
        "run",
        "fetch",
        "train",
        "export",
    ]
    assert "--audio" in commands[0]
    for words in commands:
        songpost(
            *(
                f"{word}.yaml" if word in recipes and words[0] == "train" else word
                for word in words
            ),
            *short_cuts.get(words[0], []),
            cwd=tmp_path,
            **({"env": xeno_canto.env} if words[0] == "fetch" else {}),
        )
    assert until(lambda: heard.on("/detections"))[0]["model"] == "kenya-1"
