"""Tables as people type them: no row is lost, and no cell half read."""

import io

import pytest

from monitor.common.errors import UsageError
from monitor.common.tables import read_table
from monitor.formats.cells import write_csv


@pytest.fixture
def rows(tmp_path):
    def saved_and_read(text):
        (tmp_path / "a.csv").write_text(text, encoding="utf-8")
        return list(read_table(tmp_path / "a.csv", ["a"]))

    return saved_and_read


@pytest.mark.parametrize("delimiter", "\t,;")
@pytest.mark.parametrize("ditto", ['"', '""""', "\u201d", "''", "ditto"])
def test_a_ditto_mark_stands_for_the_cell_above(rows, delimiter, ditto):
    text = f"a|b|c\n1|x|y\n2|{ditto}|z\n3|{ditto}|{ditto}\n".replace("|", delimiter)
    assert ["".join(row.cells.values()) for row in rows(text)] == ["1xy", "2xz", "3xz"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('a,b\n1,"\n', "line 2: a ditto mark has no row above"),
        ('a\tb\n1\t"tsee\n2\tx\n', "line 2: a quotation mark is never closed"),
        ('a,b,c\n1,"tsee,x\n2,y,z\n3,tsee",x\n', "line 2: a quotation mark is never closed"),
        ("a,b,c\n1,2,3\nb,a,c\n", "line 3: a second header has other columns"),
    ],
)
def test_a_stray_mark_or_header_is_named(rows, text, cause):
    with pytest.raises(UsageError, match=cause):
        rows(text)


def test_a_quoted_note_may_hold_quotes_and_lines(rows):
    found = rows('a,b,c\n1,"a ""tsee""\nfar off",x\n2,5" away,y\n')
    assert [row.cells["b"] for row in found] == ['a "tsee"\nfar off', '5" away']


def test_other_cells_tell_whether_a_comma_is_decimal(rows):
    assert rows("a\tb\n1,550\t0,25\n")[0].number("a", unit="s") == 1.55
    for text in ("a\tb\n1,550\t2\n", "a;b\n1,550;0.25\n", "a;b\n1.550;0,25\n"):
        with pytest.raises(UsageError, match=r"line 2: a is '1.550', which could mean 1550"):
            rows(text)[0].number("a", unit="s")


@pytest.mark.parametrize("name", ["+12dB.wav", "-a.wav", "=b", "@c", "'t Zand.wav"])
def test_a_cell_that_was_guarded_against_spreadsheets_comes_back(rows, name):
    out = io.StringIO()
    write_csv(out, [["a"], [name]])
    assert rows(out.getvalue())[0].text("a") == name
