"""Files of common names, as people save them."""

import pytest

from monitor.common.errors import UsageError
from monitor.models.name_files import by_species, read_names

NAMES = {"Turdus merula": "Amsel", "Sylvia atricapilla": "Mönchsgrasmücke"}


def saved(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "names.txt"
    path.write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize(
    "text",
    [
        "Turdus merula_Amsel\nSylvia atricapilla_Mönchsgrasmücke",
        "# mine\r\n\r\n turdus  Merula _ Amsel \r\nSylvia\u00a0atricapilla_Mönchsgrasmücke # sic\r\n",
        "Turdus_merula_Amsel\nSylvia_atricapilla_Mönchsgrasmücke\nParus major_\nParus minor\n",
        'sep=;\n"Turdus merula_Amsel";;\n"Sylvia atricapilla";"Mönchsgrasmücke"\n;;\n',
        "Amsel_Turdus merula\nMönchsgrasmücke\tSylvia atricapilla\nTurdus merula,Amsel\n",
        "Scientific_Common\nTurdus merula_Amsel\nSylvia atricapilla_Mönchsgrasmücke",
        "Turdus merula_Amsel\nSylvia atricapilla_Mönchsgrasmücke\nTurdus_merula\n",
        "n;Common name;Scientific name\n1;Amsel;Turdus merula\n2;Mönchsgrasmücke;Sylvia atricapilla",
        "scientific_name,Deutsch\nTurdus merula,Amsel\nSylvia atricapilla,Mönchsgrasmücke\n",
        "sci_name,english_name,Deutsch\nTurdus merula,Blackbird,Amsel\n"
        "Sylvia atricapilla,Blackcap,Mönchsgrasmücke\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_gives_the_same_names_however_it_was_saved(tmp_path, text, encoding):
    assert read_names(saved(tmp_path, text, encoding)) == NAMES


@pytest.mark.parametrize(
    "name", ["クロウタドリ", 'שחרור ע"ש', "Merle noir, ou merle (commun)", "=A1+1", "Merlo_nero"]
)
def test_a_name_is_kept_as_it_is_written(tmp_path, name):
    assert read_names(saved(tmp_path, f"Turdus merula_{name}\n")) == {"Turdus merula": name}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "gives no names"),
        ("Turdus merula\nParus major\n", "gives no names"),
        ("Turdus merula_Amsel\nKohlmeise\n", "line 2: write a scientific name"),
        ("Turdus merula_Amsel\nturdus merula_Merle\n", "line 2: Turdus merula is already called"),
        ("Turdus merula,Blackbird,Amsel\n", "line 1: write a scientific name"),
        ("Turdus merula_Amsel\tseen in May\n", "line 1: write a scientific name"),
        ("Turdus merula_" + "a" * 201, "line 1: a name may have at most 200"),
        ("scientific_name,de,fr\nTurdus merula,Amsel,Merle\n", "call the column"),
    ],
)
def test_an_unclear_file_is_refused_with_its_cause(tmp_path, text, complaint):
    with pytest.raises(UsageError, match=complaint):
        read_names(saved(tmp_path, text))


def test_an_alias_names_a_species_unless_its_own_name_does():
    assert by_species({"Coloeus monedula": "Dohle"}) == {"corvus monedula": "Dohle"}
    both = {"Corvus monedula": "Dohle", "Coloeus monedula": "Turmdohle"}
    assert by_species(both) == {"corvus monedula": "Dohle"}


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Büyük baştankara", "cp1254"),
        ("シジュウカラ", "shift_jis"),
        ("Mésange charbonnière", "cp1252"),
    ],
)
def test_names_in_a_code_page_are_read_as_they_were_saved(tmp_path, name, encoding):
    assert read_names(saved(tmp_path, f"Parus major_{name}\n", encoding)) == {"Parus major": name}


def test_names_that_fit_two_code_pages_are_refused(tmp_path):
    with pytest.raises(UsageError, match="several code pages; save it as UTF-8"):
        read_names(saved(tmp_path, "Parus major_박새\n", "cp949"))
