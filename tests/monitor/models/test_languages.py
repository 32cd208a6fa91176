"""Installing and finding the names of a language."""

import pytest

from monitor.common.errors import SongpostError, UsageError
from monitor.models.languages import (
    find_language,
    install_label_files,
    install_language,
    installed_languages,
    installed_names,
    what_is_missing,
)

pytestmark = pytest.mark.usefixtures("no_languages")


def test_birdnets_label_files_are_installed_under_their_codes(tmp_path):
    folder = tmp_path / "unpacked" / "labels"
    folder.mkdir(parents=True)
    for name in ("de", "pt_BR", "BirdNET_GLOBAL_6K_V2.4_Labels_en_uk", "README", "._fr"):
        lines = f"Turdus merula_{name}\nEngine_Engine\nSiren_\nTurdus merula_again\n"
        (folder / f"{name}.txt").write_text(lines)
    assert sorted(install_label_files(tmp_path / "unpacked")) == ["de", "en_uk", "pt_br"]
    assert installed_languages() == ["de", "en_uk", "pt_br"]
    assert installed_names("de") == {"turdus merula": "de"}


def test_a_second_source_adds_to_the_first_and_mends_damage(tmp_path):
    install_language("de", {"Turdus merula": "Amsel"})
    install_language("de", {"Parus major": "Kohlmeise", "Turdus merula": ""})
    assert installed_names("de") == {"turdus merula": "Amsel", "parus major": "Kohlmeise"}
    next(tmp_path.rglob("de.json")).write_text('{"turd')
    with pytest.raises(SongpostError, match=r"damaged.*songpost setup"):
        installed_names("de")
    install_language("de", {"Parus major": "Kohlmeise"})
    assert installed_names("de") == {"parus major": "Kohlmeise"}


def test_a_code_finds_its_own_variety_or_the_nearest():
    for code in ("de", "en_uk", "en_us", "no", "pt_BR", "pt_PT", "zh_TW"):
        install_language(code, {"Turdus merula": code})
    typed = (" DE", "de_AT.UTF-8", "en", "en-GB", "nb_NO", "pt", "pt-PT", "zh", "fr")
    found = ["de", "de", "en_us", "en_uk", "no", "pt_br", "pt_pt", "zh_tw", None]
    assert list(map(find_language, typed)) == found


@pytest.mark.parametrize("typed", ["German", "", "../de", "C"])
def test_what_is_no_code_is_refused(typed):
    with pytest.raises(UsageError, match="as its code, such as de"):
        find_language(typed)


def test_a_missing_language_says_how_to_get_it_and_english_needs_nothing():
    assert what_is_missing("en") is what_is_missing("en_US") is None
    assert "songpost setup" in what_is_missing("fr")
    install_language("de", {"Turdus merula": "Amsel"})
    assert "choose from de, or give a file" in what_is_missing("fr")
    assert what_is_missing("de") is None
