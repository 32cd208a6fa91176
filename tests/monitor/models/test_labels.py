"""The species in a cell, however people write them."""

import pytest

from monitor.models.bundle import STARTER, Bundle
from monitor.models.labels import Label, Names

LABELS = Bundle.load(STARTER).manifest.labels
NAMES = Names(LABELS)


def species(text):
    """Known ones by their common names, and others as they are written."""
    columns = {name: NAMES.column(name) for name in NAMES.split(text)}
    return {name if at is None else LABELS[at].common_name for name, at in columns.items()}


@pytest.mark.parametrize(
    "text",
    [
        "Parus_major",
        "Parus major_Kohlmeise",
        "Parus major_Parus major",
        "Parus major, Great Tit",
        "Great Tit (Parus major)",
        "Kohlmeise (Parus major)",
        "Parus major (far off, faint)",
        "Parus major, song",
        "great tit alarm call",
        "Parus major Linnaeus, 1758",
        "Parus major (Linnaeus, 1758)",
        "Parus major;12",
    ],
)
def test_one_species_with_its_other_names_and_notes(text):
    assert species(text) == {"Great Tit"}
    assert LABELS[NAMES.find(text)].common_name == "Great Tit"


@pytest.mark.parametrize("mark", [", ", ";", "\t", " | ", " + ", " & ", " and ", "/", "\n"])
def test_several_species_in_a_cell_all_count(mark):
    assert species(f"Parus major{mark}Pica pica") == {"Great Tit", "Eurasian Magpie"}
    assert species(f"Great Tit{mark}Strix aluco") == {"Great Tit", "Strix aluco"}
    assert NAMES.find(f"Parus major{mark}Strix aluco") is None


@pytest.mark.parametrize(
    "text",
    [
        "Parus major_Great Tit, Pica pica_Eurasian Magpie",
        "Parus major (song), Pica pica (call)",
        "Parus major (Pica pica)",
        "Parus major_Pica pica",
        "['Parus major', 'Pica pica']",
    ],
)
def test_several_species_with_notes(text):
    assert species(text) == {"Great Tit", "Eurasian Magpie"}


@pytest.mark.parametrize(
    "text", ["Corvus corone/cornix", "Black and white Warbler", "Song Thrush", "Warbler, Garden"]
)
def test_a_name_that_is_not_known_stays_whole(text):
    assert species(text) == {text}


@pytest.mark.parametrize(
    ("typed", "label"), [("Grey Heron", "Gray Heron"), ("Common Woodpigeon", "Common Wood-Pigeon")]
)
def test_british_spellings_are_the_same_names(typed, label):
    assert species(typed) == {label}


@pytest.mark.parametrize(
    "typed", ["Turdus merola", "Turdus merulla", "Turdus meurla", "Tudus merula", "Turdus_merul"]
)
def test_a_slip_of_one_letter_is_recognised(typed):
    assert NAMES.meant_by(typed) == "Turdus merula"


@pytest.mark.parametrize(
    "real",
    [
        "Bank Swallow",
        "Eastern Yellow Wagtail",
        "Acrocephalus australis",
        "Green Heron",
        "Little Crake",
    ],
)
def test_a_real_species_is_no_slip(real):
    assert (NAMES.find(real), NAMES.meant_by(real)) == (None, None)


def test_a_real_species_that_is_one_letter_from_another_is_no_slip():
    names = Names([Label(scientific_name="Spinus spinus", common_name="Eurasian Siskin")])
    assert [names.meant_by(name) for name in ("Spinus pinus", "Spinus sinus")] == [
        None,
        "Spinus spinus",
    ]
