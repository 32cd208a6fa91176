"""Reports as tables for other programs."""

import csv
import io
from pathlib import Path

from monitor.formats.tables import write_reports
from tests.toys import report

# Three recordings, of which the second has no bird.
REPORTS = [
    report(0, file="a.wav", detections=[]),
    report(1, file="a.wav"),
    report(0, file="b.wav", detections=[]),
    report(0, file="c.wav"),
]


def written(form):
    out = io.StringIO()
    write_reports(REPORTS, form, out)
    return out.getvalue().splitlines()


def test_raven_lays_recordings_end_to_end_and_marks_the_empty_one():
    columns = ("Selection", "Begin Time (s)", "File Offset (s)", "Common Name", "Begin Path")
    rows = csv.DictReader(written("raven"), delimiter="\t")
    assert [[row[column] for column in columns] for row in rows] == [
        ["1", "5.0", "5.0", "Eurasian Blackbird", str(Path.cwd() / "a.wav")],
        ["2", "10.0", "0.0", "nocall", str(Path.cwd() / "b.wav")],
        ["3", "15.0", "0.0", "Eurasian Blackbird", str(Path.cwd() / "c.wav")],
    ]


def test_a_csv_has_only_detections_at_their_place_in_the_file():
    assert written("csv")[1:] == [
        "5.0,10.0,Turdus merula,Eurasian Blackbird,0.9000,a.wav",
        "0.0,5.0,Turdus merula,Eurasian Blackbird,0.9000,c.wav",
    ]
