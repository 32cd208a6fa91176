"""Reading annotations as people and programs write them."""

import pytest

from monitor.common.errors import UsageError
from monitor.common.text import number
from monitor.evaluation.annotations import Event, read_annotations
from tests.support import shared, write
from tests.toys import hum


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
