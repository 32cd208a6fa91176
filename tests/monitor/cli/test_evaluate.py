"""`songpost evaluate`"""

import json

import numpy as np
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
    assert [(row["threshold"], row["no_threshold"]) for row in result["species"]] == [
        (None, "too few reviews")
    ]
    assert replay(audio, "--model", toy, "--thresholds", tmp_path / "t.csv")[0]["detections"]
    page = (tmp_path / "r.html").read_text()
    assert page.count("data:image/svg") == page.count("data:audio/flac") == 2
    assert "<b>Strix" not in page
    assert "http" not in page.split("data:image")[0]


@pytest.mark.parametrize(
    ("event", "reported", "said"), [("0,75", 12, None), ("125,150", 30, "precision not reached")]
)
def test_a_threshold_is_offered_only_where_the_precision_is_reached(
    tmp_path, toy, event, reported, said
):
    audio = write(tmp_path / "a.wav", hum(*np.linspace(0.98, 0.55, 30)), 8000)
    truth = tmp_path / "truth.csv"
    truth.write_text(f"file,start_s,end_s,species\na.wav,{event},Turdus merula\n")
    outputs = ["--thresholds-out", tmp_path / "t.csv", "--report", tmp_path / "r.html"]
    shown = songpost("evaluate", truth, "--json", "--model", toy, *outputs).stdout
    assert json.loads(shown)["species"][0]["no_threshold"] == said
    reports = replay(audio, "--model", toy, "--thresholds", tmp_path / "t.csv")
    assert sum(len(each["detections"]) for each in reports) == reported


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


def timed_table(folder, *rows):
    (folder / "t.csv").write_text("\n".join(["file,start_s,end_s,species", *rows]))
    return folder / "t.csv"


@pytest.mark.parametrize("tail_s", [0.004, 0.3])
def test_a_short_tail_is_no_interval_of_its_own(tmp_path, toy, tail_s):
    for name, peak in (("a", 0.9), ("b", 0.05)):
        write(tmp_path / f"{name}.wav", np.append(hum(peak), hum(0.01, seconds=tail_s)), 8000)
    result = evaluate(timed_table(tmp_path, "a.wav,1,5.2,Turdus merula"), "--model", toy)
    assert (result["recall"], result["gate_auc"], result["species"][0]["annotated"]) == (1, 1, 1)


def test_a_false_detection_in_a_tail_still_counts(tmp_path, toy):
    write(tmp_path / "a.wav", np.append(hum(0.01), hum(0.9, seconds=0.6)), 8000)
    result = evaluate(timed_table(tmp_path, "a.wav,0,5,nocall"), "--model", toy)
    assert result["false_detections"] == 1
    assert result["false_detections_per_hour"] == pytest.approx(3600 / 5.6)


def test_a_recording_that_no_row_mentions_is_named(tmp_path, toy):
    paths = [write(tmp_path / f"{name}.wav", hum(0.9), 8000) for name in "abc"]
    table = timed_table(tmp_path, "a.wav,1,2,Turdus merula", "b.wav,,,nocall")
    assert evaluate(table, "--model", toy)["unmentioned"] == [str(paths[2])]
    done = songpost("evaluate", table, "--model", toy, "--report", tmp_path / "r.html")
    assert (
        "no row mentions 1 of the 3 recordings, so they count as having no bird: c.wav"
        in done.stderr
    )
    for text in (done.stdout, (tmp_path / "r.html").read_text()):
        assert "because no row mentions them: c.wav" in text


@pytest.mark.parametrize(
    ("times", "status", "said"),
    [
        (
            "06:00:00,06:00:10",
            2,
            "a.wav ends at 5 s, but 1 of its events begin later, from 21600 s",
        ),
        ("5,10", 2, "from 5 s on"),
        ("0,4000", 0, "events run far past the end of a.wav"),
    ],
)
def test_events_outside_their_recording_are_named(tmp_path, toy, times, status, said):
    write(tmp_path / "a.wav", hum(0.9), 8000)
    table = timed_table(tmp_path, "a.wav,3,6,Turdus merula", f"a.wav,{times},Turdus merula")
    assert said in songpost("evaluate", table, "--json", "--model", toy, status=status).stderr


def test_every_species_in_a_cell_counts(tmp_path, toy):
    write(tmp_path / "a.wav", hum(0.9), 8000)
    table = timed_table(tmp_path, 'a.wav,1,2,"Parus major, Turdus merula; Strix aluco"')
    result = evaluate(table, "--model", toy)
    assert (result["precision"], result["recall"]) == (1, 0.5)
    assert result["unknown_species"] == {"Strix aluco": 1}


def test_a_bird_that_the_model_lacks_is_no_other_sound(tmp_path, toy):
    write(tmp_path / "a.wav", hum(0.9), 8000)
    (tmp_path / "t.csv").write_text("file,label\na.wav,Strix aluco\n")
    result = evaluate(tmp_path / "t.csv", "--model", toy)
    assert (result["unlisted_birds_named"], result["birdless_named"]) == (1, None)
    (tmp_path / "t.csv").write_text("file,label\na.wav,rain\n")
    done = songpost("evaluate", tmp_path / "t.csv", "--model", toy, "--json")
    assert json.loads(done.stdout)["birdless_named"] == 1
    assert "count as no bird: rain" in done.stderr


def test_translated_names_are_found_by_their_ebird_codes(tmp_path, toy):
    write(tmp_path / "a.wav", hum(0.9), 8000)
    theirs = tmp_path / "a.BirdNET.selection.table.txt"
    theirs.write_text(
        "Selection\tBegin Time (s)\tEnd Time (s)\tCommon Name\tSpecies Code\tConfidence\n"
        "1\t0\t3\tAmsel\teurbla\t0.9\n2\t0\t3\tWaldkauz\ttawowl1\t80%\n"
    )
    codes = tmp_path / "ebird.csv"
    codes.write_text("SPECIES_CODE,SCI_NAME\neurbla,Turdus merula\ntawowl1,Strix aluco\n")
    table = timed_table(tmp_path, "a.wav,1,2,Turdus merula", "a.wav,1,2,Strix aluco")
    result = evaluate(table, "--model", toy, "--birdnet", theirs, "--codes", codes)
    assert (result["birdnet"]["recall"], result["birdnet_all_species"]["recall"]) == (1, 1)
    assert evaluate(theirs, "--model", toy, "--codes", codes)["precision"] == 1
    done = songpost("evaluate", table, "--json", "--model", toy, "--birdnet", theirs)
    assert "Amsel, Waldkauz; if they are translated" in done.stderr


@pytest.mark.parametrize("form", ["csv", "raven", "audacity"])
def test_songposts_own_tables_are_read_back(tmp_path, toy, form):
    write(tmp_path / "+12dB, wet.wav", hum(0.9, 0.05, 0.8), 8000)
    flags = ("--model", toy, "--format", form, "--output", "+12dB, wet.txt")
    songpost("replay", "+12dB, wet.wav", *flags, cwd=tmp_path)
    result = evaluate(tmp_path / "+12dB, wet.txt", "--model", toy)
    assert (result["detections"], result["precision"], result["recall"]) == (2, 1, 1)


@pytest.mark.parametrize("flag", ["--report", "--thresholds-out"])
def test_no_output_replaces_the_annotations(tmp_path, toy, flag):
    write(tmp_path / "a.wav", hum(0.9), 8000)
    table = timed_table(tmp_path, "a.wav,1,2,Turdus merula")
    done = songpost("evaluate", tmp_path, "--model", toy, flag, table, status=2)
    assert "would replace the input" in done.stderr
    assert "Turdus merula" in table.read_text()
