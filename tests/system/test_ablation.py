"""`songpost ablate`."""

import json
import re

from tests.support import songpost
from tests.support.training import TINY


def test_the_sheet_and_an_ablation(data, tmp_path):
    assert (
        "drew 17 spectrograms"
        in songpost(
            "augmentations",
            "lasseck-m1",
            "--data",
            data / "birds.csv",
            "--out",
            tmp_path / "sheet.png",
        ).stderr
    )
    rows = {
        "plain": {"recipe": TINY},
        "noisy": {
            "recipe": TINY,
            "member": {"mixing": {"overlays": [{"pool": "hiss", "level_db": [0, 0]}]}},
        },
    }
    (tmp_path / "rows.yaml").write_text(json.dumps({"rows": rows}))
    table = songpost(
        "ablate",
        tmp_path / "rows.yaml",
        "--data",
        data / "birds.csv",
        "--test",
        data / "birds.csv",
        "--out",
        tmp_path / "out",
        "--max-steps",
        2,
    ).stdout
    assert re.findall(r"(?m)^(\w+) .*MRR, (\w+)", table) == [
        (row, pooling) for row in rows for pooling in ("plain", "squared")
    ]
