"""`songpost ablate`."""

import json
import re

from export.ablation import _Placed
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings
from tests.support import songpost
from tests.support.training import TINY
from train.data.dataset import read_recordings


def test_the_sheet_and_an_ablation(data, tmp_path):
    assert (
        "drew 17 pictures"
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


def test_an_ablation_gives_test_recordings_their_place_and_time(data, toy):
    rows = read_recordings(data / "birds.csv", birds=True)
    row = next(row for row in rows if row.place and row.when)
    job = _Placed(Analyser(Settings(model=str(toy))), [str(row.path)], data / "birds.csv")
    _, second, *_ = job.intervals([str(row.path)])
    assert (second.origin.place, second.start_s) == (row.place, row.when.timestamp() + 5)
