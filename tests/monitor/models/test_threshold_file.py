"""One threshold changes, and the rest of the user's file stays."""

import pytest

from monitor.common.errors import UsageError
from monitor.models.labels import Names, read_thresholds
from monitor.models.threshold_file import change_threshold
from tests.toys import LABELS

NAMES = Names(LABELS)


def change(path, column, threshold):
    name = LABELS[column].scientific_name
    return change_threshold(path, name, threshold, lambda other: NAMES.find(other) == column)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "# Spring\n\nGreat Tit: 80%  # 80% by the road\nPica pica 0.5",
            "# Spring\n\nGreat Tit: 0.625  # 80% by the road\nPica pica 0.5\nTurdus merula, 0.7\n",
        ),
        (
            '# Spring\nnote,species,threshold\n"wind, 0.8",Parus major,0.8\n# end\n',
            '# Spring\nnote,species,threshold\n"wind, 0.8",Parus major,0.625\n# end\n,Turdus merula,0.7\n',
        ),
        (
            "\ufeffSpecies;Threshold;Note\r\nGreat Tit;0,8;Mésange\r\n",
            "\ufeffSpecies;Threshold;Note\r\nGreat Tit;0,625;Mésange\r\nTurdus merula;0,7;\r\n",
        ),
    ],
)
def test_comments_notes_and_layout_stay(tmp_path, before, after):
    path = tmp_path / "thresholds.csv"
    path.write_bytes(before.encode())
    assert (change(path, 1, 0.625), change(path, 0, 0.7)) == (0.8, None)
    assert path.read_bytes().decode() == after
    assert (change(path, 0, None), change(path, 1, None)) == (0.7, 0.625)
    assert set(read_thresholds(path)) <= {"Pica pica"}
    assert all(word in path.read_text() for word in ("road", "wind", "Mésange") if word in before)


@pytest.mark.parametrize("content", [None, b"", b"Great Tit 0.5\n", "# été\n".encode("utf-16")])
def test_a_file_that_is_new_or_left_empty_still_reads(tmp_path, content):
    path = tmp_path / "thresholds.csv"
    if content is not None:
        path.write_bytes(content)
    change(path, 1, 0.8)
    assert list(read_thresholds(path).values()) == [0.8]
    change(path, 1, None)
    assert read_thresholds(path) == {}


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("Great Tit high\n", "line 1"),
        ('species,note,threshold\nGreat Tit,"two\nlines",0.8\n', "by hand"),
    ],
)
def test_a_file_that_cannot_be_changed_safely_is_left_alone(tmp_path, text, error):
    path = tmp_path / "thresholds.csv"
    path.write_text(text)
    with pytest.raises(UsageError, match=error):
        change(path, 1, 0.5)
    assert [each.read_text() for each in tmp_path.iterdir()] == [text]
