"""A number is read whole, or refused with the cause."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.common.numbers import number


@pytest.mark.parametrize(
    "text",
    ["1200.5", "1200,5", "1,200.5", "1.200,5", "1\xa0200,5 s", "1'200.5", "20:00.5", "0:20:00,5"],
)
def test_numbers_as_people_write_them(text):
    assert number(text, "s") == 1200.5


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [
        ("500 ms", "s", 0.5),
        ("2 min", "s", 120),
        ("-1:30", "s", -90),
        ("\u22120:30", "s", -30),
        ("0,550", "s", 0.55),
        ("1.550", "s", 1.55),
        ("2,000,000", "mb", 2e6),
        ("2 GB", "mb", 2000),
        ("1,5 km", "m", 1500),
        ("70 %", "share", 0.7),
        ("33,925° S", "latitude", -33.925),
    ],
)
def test_a_sign_and_a_unit_count(text, unit, value):
    assert number(text, unit) == value


@pytest.mark.parametrize(
    ("text", "unit", "cause"),
    [
        ("2,000", "mb", "could mean 2000 or 2"),
        ("2.000", "mb", "could mean 2000 or 2"),
        ("1,550", "s", "could mean 1550 or 1.55"),
        ("5 m", "s", "the units are"),
        ("1:30 h", "s", "h:mm:ss"),
        ("1:75", "s", "not a plain number"),
        ("1:-30", "s", "not a plain number"),
        ("1:30", "m", "not a plain number"),
        ("1,2,3", "", "not a plain number"),
        ("1-2", "s", "not a plain number"),
        ("nan", "", "not a plain number"),
        ("1e999", "", "too large"),
        ("-33 S", "latitude", "both a sign and a hemisphere"),
    ],
)
def test_an_unclear_number_is_refused_with_its_cause(text, unit, cause):
    with pytest.raises(ValueError, match=cause):
        number(text, unit)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_what_a_program_prints_comes_back_exactly(value):
    assert number(repr(value), "s") == value
