"""Verdicts in a table of timed annotations."""

import pytest

from monitor.evaluation.annotations import read_annotations
from monitor.evaluation.evaluation import Evaluation
from monitor.evaluation.ground_truth import GroundTruth
from monitor.pipeline.analyser import Analyser
from monitor.replay.job import Replay
from monitor.settings import Settings
from tests.support import write
from tests.toys import LABELS, hum

TABLE = """file,start_s,end_s,species,Verdict
a.wav,0,5,Turdus merula,confirmed
a.wav,5,10,Parus major,Rejected
a.wav,10,15,Turdus merula,Unsure
a.wav,15,20,Turdus merula,No bird
b.wav,0,5,Turdus merula,rejected
c.wav,0,5,Turdus merula,no_bird
"""


@pytest.fixture
def annotations(tmp_path):
    for name, peaks in {"a": (0.8, 0.9, 0.9, 0.05), "b": (0.7,), "c": (0.05,)}.items():
        write(tmp_path / f"{name}.wav", hum(*peaks), 8000)
    (tmp_path / "truth.csv").write_text(TABLE)
    return read_annotations(tmp_path / "truth.csv")


def test_not_this_species_is_not_no_bird(annotations, toy):
    result = Evaluation(Analyser(Settings(model=toy)), annotations, {}, 0.9).result
    assert (result["detections"], result["false_detections"]) == (2, 1)
    assert (result["cmap"], result["gate_auc"], result["birdless_named"]) == (1, 1, 0)


def test_an_undecided_name_is_kept_out_of_calibration(annotations, toy):
    truth = GroundTruth(annotations, LABELS, {})
    names = annotations.file_names[:1]
    intervals = Replay(Analyser(Settings(model=toy)), names).intervals(names)
    assert list(map(truth.has_open_name, intervals)) == [False, False, True, False]
