"""Annotations, metrics, fitting and `songpost evaluate`."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from monitor.common.errors import UsageError
from monitor.common.text import number
from monitor.evaluation.annotations import Event, read_annotations
from monitor.evaluation.ranking import Curve, calibration_error, ranking_precision, threshold_for
from tests.support import replay, shared, songpost, write
from tests.toys import bundle, entry, hum

cases = st.lists(st.tuples(st.integers(0, 8), st.booleans(), st.integers(1, 3)), min_size=2).filter(
    lambda rows: len({row[1] for row in rows}) == 2
)


@given(cases)
def test_metrics_agree_with_scikit_learn(rows):
    scores, truth, weights = (
        np.array(column, kind)
        for column, kind in zip(zip(*rows, strict=True), (np.float32, bool, float), strict=True)
    )
    curve = Curve(scores, truth)
    assert curve.average_precision(weights) == pytest.approx(
        reference.average_precision_score(truth, scores, sample_weight=weights)
    )
    assert curve.area_under_roc(weights) == pytest.approx(
        reference.roc_auc_score(truth, scores, sample_weight=weights)
    )
    assert ranking_precision(scores, truth) == pytest.approx(
        reference.label_ranking_average_precision_score([truth], [scores])
    )


def test_small_cases_worked_out():
    scores, truth = (
        np.float32([0.95, 0.85, 0.75, 0.65, 0.62]),
        np.array([True, True, False, True, False]),
    )
    assert ranking_precision(scores, scores == scores[2]) == pytest.approx(1 / 3)
    assert [threshold_for(scores, truth, goal) for goal in (0.7, 0.9)] == pytest.approx(
        [0.65, 0.85], abs=2e-4
    )
    assert threshold_for(scores, ~truth, 0.9) > 0.95
    assert threshold_for(scores / 9, ~truth, 0.9, usual=0.75) == 0.75
    assert calibration_error(scores, truth) == pytest.approx((0.05 + 0.15 + 0.75 + 2 * 0.135) / 5)


@pytest.mark.parametrize(
    ("name", "events", "first"),
    [
        ("EmptyExample.Table.1.selections.txt", 0, None),
        ("Recording_1_Segment_01.Table.1.selections.txt", 0, None),
        ("MSD-0003_20180427_2minstart00.Table.1.selections.txt", 10, "WOTH"),
        ("raven_with_Annotation_col.txt", 1, "CSWA"),
        ("spinetail.txt", 18, "SP"),
    ],
)
def test_every_real_label_file_loads(name, events, first):
    (found,) = read_annotations(
        shared(f"recorders/labels/{name}"), shared("recorders/AUDIOMOTH.WAV")
    ).recordings.values()
    assert (len(found), found[0].name if found else None) == (events, first)


@pytest.mark.parametrize(
    "text",
    [
        "file,start_s,end_s,scientific_name\nsite/Été.wav,1.5,62,Parus major\n",
        "My survey\r\n\r\nFile;Start (s);End (s);Species;\r\nC:\\cards\\site\\ÉTÉ.WAV;1,5;1:02; Parus major ;\r\n;;;\r\n",
        "Selection\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tAnnotation\n1\t601.5\t662\tÉté.wav\t1.5\tParus major\n",
        "1,500000\t62,000000\tParus major\r\n\\\t100,0\t900,0\r\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_annotations_as_people_save_them(tmp_path, text, encoding):
    audio = write(tmp_path / "site/Été.wav", hum(0.1), 8000)
    (tmp_path / "Été.Table.1.txt").write_bytes(text.encode(encoding))
    assert read_annotations(tmp_path).recordings == {audio: [Event("Parus major", (1.5, 62))]}


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("a.wav,1,5,2,5,X", "line 2: more cells"),
        ("a.wav,9,2,X", "line 2: an event"),
        ("a.wav,one,2,X", "'one'"),
        ("b.wav,1,2,X", "no recording 'b.wav'"),
    ],
)
def test_an_unclear_row_is_named(tmp_path, row, expected):
    write(tmp_path / "a.wav", hum(0.1), 8000)
    (tmp_path / "a.csv").write_text(f"file,start_s,end_s,species\n{row}\n")
    with pytest.raises(UsageError, match=expected):
        read_annotations(tmp_path / "a.csv")


@pytest.mark.parametrize(
    "text", ["1200.5", "1200,5", "1,200.5", "1.200,5", "1\xa0200,5 s", "20:00.5"]
)
def test_numbers_as_people_write_them(text):
    assert number(text) == 1200.5


def evaluate(*arguments):
    return json.loads(songpost("evaluate", "--json", *arguments).stdout)


def test_timed_events_with_codes_a_birdnet_table_a_report_and_thresholds(tmp_path, toy):
    audio = write(tmp_path / "audio/a.wav", hum(0.9, 0.8, 0.7, 0.3), 8000)
    write(tmp_path / "audio/b.wav", hum(0.05, 0.05), 8000)
    (tmp_path / "truth.csv").write_text(
        "file,start_s,end_s,species\na.wav,1,5,EUBL\na.wav,14,16,Eurasian Blackbird\na.wav,6,7,<b>Strix</b>\n"
    )
    (tmp_path / "codes.csv").write_text("code,scientific_name\neubl,Turdus merula\n")
    (tmp_path / "birdnet.csv").write_text(
        "Start (s),End (s),Scientific name,Common name,Confidence,File\n0,3,Turdus merula,x,0.9,/elsewhere/a.wav\n9,12,Turdus merula,x,0.4,a.wav\n"
    )
    outputs = [
        "--report",
        tmp_path / "r.html",
        "--thresholds-out",
        tmp_path / "t.csv",
        "--birdnet",
        tmp_path / "birdnet.csv",
    ]
    result = evaluate(
        tmp_path / "truth.csv",
        "--audio",
        audio.parent,
        "--model",
        toy,
        "--codes",
        tmp_path / "codes.csv",
        *outputs,
    )
    # From the highest score down: right, wrong, right, right, and two gated intervals without a bird.
    expected = {
        "cmap": (1 + 2 / 3 + 3 / 4) / 3,
        "auc": 7 / 9,
        "precision": 2 / 3,
        "recall": 2 / 3,
        "false_detections_per_hour": 120,
        "gate_auc": 1,
    }
    assert {key: result[key] for key in expected} == pytest.approx(expected, abs=1e-3)
    assert (result["unknown_species"], result["shortcuts"]["kept"]) == ({"<b>Strix</b>": 1}, 1)
    assert result["shortcuts"]["reaching"] == {"only": 0.6667}
    assert (
        result["birdnet"]["precision"],
        result["birdnet"]["recall"],
        result["birdnet_all_species"]["recall"],
    ) == (1, 0.6667, 0.5)
    assert [
        len(each["detections"])
        for each in replay(audio, "--model", toy, "--thresholds", tmp_path / "t.csv")
    ] == [1, 0, 0, 0]
    page = (tmp_path / "r.html").read_text()
    assert page.count("data:image/png") == 3
    assert "<b>Strix" not in page
    assert "http" not in page.split("data:image")[0]


def test_one_species_a_file_and_bird_or_no_bird(tmp_path):
    model = bundle(
        tmp_path / "toy",
        [entry(tmp_path / "toy", "both", [1, 0.5])],
        gates=[entry(tmp_path / "toy", "gate", [1])],
        gate_threshold=0.65,
    )
    for name, peak in (("a", 0.9), ("b", 0.8), ("c", 0.6)):
        write(tmp_path / f"{name}.wav", hum(peak), 8000)
    (tmp_path / "s.csv").write_text(
        "file,scientific_name,background_species\na.wav,Turdus merula,\nb.wav,Parus major,Turdus merula\n"
    )
    result = evaluate(tmp_path / "s.csv", "--model", model)
    assert [result[key] for key in ("mrr", "mrr_with_background", "precision", "recall")] == [
        0.75,
        1,
        1,
        0.5,
    ]
    assert result["confidence_intervals"]["mrr"] == [0.5, 1]
    (tmp_path / "p.csv").write_text("file,has_bird\na.wav,1\nb.wav,0\nc.wav,TRUE\n")
    result = evaluate(tmp_path / "p.csv", "--model", model)
    assert (result["gate_auc"], result["birdless_named"], result["shortcuts"]["kept"]) == (
        0.5,
        1,
        0.6667,
    )
