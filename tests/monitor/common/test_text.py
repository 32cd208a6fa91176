"""Text files in the encodings that people's programs save."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.common.errors import UsageError
from monitor.common.text import read_text

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"]
NAMES = [
    ("Great Tit", "ascii"),
    ("Большая синица", "cp1251"),
    ("Чёрный дрозд", "cp1251"),
    ("Kukułka żółta", "cp1250"),
    ("Mésange charbonnière", "cp1252"),
    ("Mönchsgrasmücke", "cp1252"),
    ("Cigüeña blanca", "cp1252"),
    ("Cetti\u2019s Warbler", "cp1252"),
    ("Great\xa0Tit", "cp1252"),
    ("Kjøttmeis", "cp1252"),
    ("Sýkora koňadra", "cp1250"),
    ("Büyük baştankara", "cp1254"),
    ("Lielā zīlīte", "cp1257"),
    ("Καλόγερος", "cp1253"),
    ("シジュウカラ", "cp932"),
    ("大山雀", "gbk"),
]
LAYOUTS = ["{}\r\n", "Parus major_{}\n", "species;common_name;threshold\nParus major;{};0,5\n"]


@pytest.mark.parametrize(("name", "code_page"), NAMES)
def test_a_name_is_read_as_it_was_saved(tmp_path, name, code_page):
    path = tmp_path / "list.txt"
    for layout in LAYOUTS:
        for encoding in (code_page, *UNICODE):
            path.write_bytes(layout.format(name).encode(encoding))
            assert read_text(path) == layout.format(name), encoding


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_down_a_long_file_counts(tmp_path, encoding):
    text = "Parus major,Great Tit\n" * 50_000 + "Parus major,Mésange charbonnière\n"
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.csv") == text


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), max_size=40))
def test_any_password_in_utf_8_comes_back_exactly(tmp_path_factory, password):
    path = tmp_path_factory.getbasetemp() / "password"
    path.write_bytes(password.encode())
    assert read_text(path) == password


@pytest.mark.parametrize(
    "content",
    [b"PK\3\4\x14\0\6\0\x08\0" + bytes(range(256)), bytes(100), b"Parus major\n" * 20 + b"\0"],
)
def test_a_file_that_is_not_text_is_refused(tmp_path, content):
    (tmp_path / "list.xlsx").write_bytes(content)
    with pytest.raises(UsageError, match="not text"):
        read_text(tmp_path / "list.xlsx")


def test_of_two_likely_code_pages_the_western_one_is_taken(tmp_path):
    text = "site;latitude;longitude;folder\r\n"
    text += "".join(f"{site};46,5;6,1;card1\r\n" for site in ("Rivière", "Château", "Pré"))
    (tmp_path / "sites.csv").write_bytes(text.encode("cp1252"))
    assert read_text(tmp_path / "sites.csv") == text
