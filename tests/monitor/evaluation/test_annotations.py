"""Reading annotations as people and programs write them."""

import tracemalloc

import pytest

from monitor.common.errors import UsageError
from monitor.evaluation.annotations import read_annotations, read_codes
from monitor.evaluation.events import Event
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
    annotations = read_annotations(tmp_path)
    assert list(annotations.recordings) == [audio]
    assert list(annotations.events) == [Event("Parus major", (1.5, 62))]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("a.wav,1,5,2,5,X", "line 2: more cells"),
        ("a.wav,9,2,X", "line 2: an event"),
        ("a.wav,one,2,X", "'one'"),
        ("a.wav,-1:30,2,X", "begins 90 s before its recording"),
        ('a.wav,1,"1,550",X', "could mean 1550 or 1.55"),
        ("b.wav,1,2,X", "no recording 'b.wav'"),
    ],
)
def test_an_unclear_row_is_named(tmp_path, row, expected):
    write(tmp_path / "a.wav", hum(0.1), 8000)
    (tmp_path / "a.csv").write_text(f"file,start_s,end_s,species\n{row}\n")
    with pytest.raises(UsageError, match=expected):
        read_annotations(tmp_path / "a.csv")


@pytest.mark.parametrize(
    "text",
    [
        "file,start,end,species\na.wav,500 ms,0:01.5,Parus major\n",
        "file,Start (ms),End (ms),species\na.wav,500,1500,Parus major\n",
        "file,offset_s,duration_s,species\na.wav,0.5,1,Parus major\n",
        "file,start_s,end_s,species,Verdict\na.wav,.5,1.5,Parus major,\na.wav,2,3,Pica pica,rejected\n",
        "file,start_s,end_s,species,confidence\na.wav,0.5,1.5,Parus major,3 of 5\na.wav,,,,\n",
    ],
)
def test_times_in_other_units_and_rows_that_are_no_bird(tmp_path, text):
    write(tmp_path / "a.wav", hum(0.1), 8000)
    (tmp_path / "a.csv").write_text(text)
    assert list(read_annotations(tmp_path / "a.csv").events) == [Event("Parus major", (0.5, 1.5))]


def test_an_audacity_label_is_read_whole(tmp_path):
    write(tmp_path / "a.wav", hum(0.1), 8000)
    (tmp_path / "a.txt").write_text('1\t2\tParus major;Pica pica\t0.9\n3\t4\t"\n')
    names = [event.name for event in read_annotations(tmp_path / "a.txt").events]
    assert names == ["Parus major; Pica pica"] * 2


def test_a_spreadsheets_error_is_no_comment(tmp_path):
    write(tmp_path / "a.wav", hum(0.1), 8000)
    (tmp_path / "a.txt").write_text("#start\tend\n#DIV/0!\t2\tParus major\n")
    with pytest.raises(UsageError, match="line 2"):
        read_annotations(tmp_path / "a.txt")


def test_kaleidoscope_gives_its_manual_identifications(tmp_path, caplog):
    north, _ = (write(tmp_path / site / "a.wav", hum(0.1), 8000) for site in ("north", "south"))
    (tmp_path / "cluster.csv").write_text(
        "INDIR,FOLDER,IN FILE*,CHANNEL,OFFSET,DURATION,TOP1MATCH*,MANUAL ID\n"
        "D:\\survey,2026\\north,a.wav,0,0.5,2.000,cluster01,Parus major\n"
        "D:\\survey,2026\\north,a.wav,0,3,1,cluster01,Noise\n"
        "D:\\survey,2026\\south,a.wav,0,3,1,cluster02,\n"
    )
    annotations = read_annotations(tmp_path / "cluster.csv")
    assert list(annotations.recordings) == [north]
    assert list(annotations.events) == [Event("Parus major", (0.5, 2.5))]
    assert "rows with no MANUAL ID are left out, 1 in all" in caplog.text


def test_ebirds_taxonomy_serves_as_codes(tmp_path):
    (tmp_path / "ebird.csv").write_text(
        "\ufeffTAXON_ORDER,CATEGORY,SPECIES_CODE,PRIMARY_COM_NAME,SCI_NAME,FAMILY,REPORT_AS\n"
        '1,issf,gretit2,Great Tit (Great),Parus major [major Group],"Paridae (Tits, Titmice)",gretit1\n'
        '2,species,gretit1,Great Tit,Parus major,"Paridae (Tits, Titmice)",\n'
    )
    codes = ("gretit1", "gretit2", "great tit", "great tit (great)")
    assert read_codes(tmp_path / "ebird.csv") == dict.fromkeys(codes, "Parus major")


def test_a_long_table_takes_little_more_memory_than_its_text(tmp_path):
    write(tmp_path / "a.wav", hum(0.1), 8000)
    table = tmp_path / "a.csv"
    table.write_text("file,start_s,end_s,species\na.wav,0.5,1.0,Parus major\n")
    read_annotations(table)  # so that imports do not count
    table.write_text("file,start_s,end_s,species\n" + "a.wav,0.5,1.0,Parus major\n" * 10_000)
    tracemalloc.start()
    (events,) = read_annotations(table).recordings.values()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(events) == 10_000
    assert peak < 6 * table.stat().st_size
