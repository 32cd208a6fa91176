"""`songpost evaluate`"""

import json

import pytest

from tests.support import replay, songpost, write
from tests.toys import bundle, entry, hum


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
