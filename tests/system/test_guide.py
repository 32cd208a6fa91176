"""The guide to training for a region, run as it is written."""

import json
import re
import shlex

import numpy as np

from tests.support import ROOT, songpost, synthetic_song, until, write
from tests.support.training import SPECIES, TINY


def test_the_commands_of_the_regional_guide(xeno_canto, tmp_path, broker, heard):
    guide = (ROOT / "docs/how-to/your-region.md").read_text()
    (tmp_path / "annotated").mkdir()
    write(tmp_path / "annotated/dawn.wav", synthetic_song())
    (tmp_path / "annotated/dawn.txt").write_text(f"0\t5\t{SPECIES[0]}\n")
    write(tmp_path / "noise/rain.wav", np.random.default_rng(0).normal(0, 0.1, 240_000))
    (tmp_path / "small.yaml").write_text(json.dumps({"base": "gate", "members": TINY["members"]}))
    short_cuts = {
        "fetch": ["--pause-s", "0"],
        "train": ["--max-steps", "1"],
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
    assert [words[0] for words in commands] == ["fetch", "train", "export", "evaluate", "run"]
    for words in commands:
        songpost(
            *(
                "small.yaml" if word == "starter" and words[0] == "train" else word
                for word in words
            ),
            *short_cuts.get(words[0], []),
            cwd=tmp_path,
            **({"env": xeno_canto.env} if words[0] == "fetch" else {}),
        )
    assert until(lambda: heard.on("/detections"))[0]["model"] == "kenya-1"
