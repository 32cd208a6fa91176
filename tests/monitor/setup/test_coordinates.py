import pytest

from monitor.common.errors import UsageError
from monitor.setup.coordinates import read_place


@pytest.mark.parametrize(
    "typed",
    [
        "42.5, -76.25",
        "42.5,-76.25",
        "(42.5 \u221276.25)",
        "42,5 -76,25",
        "42,5; -76,25",
        "42,5, -76,25",
        "+42.5\t-76.25",
        "42.5° n, 76.25° w",
        "42.5N76.25W",
        "N42.5 W76.25",
        "76.25W 42.5N",
        "42°30'N 76°15'W",
        "42º 30\u2032 00\u2033 N, 76º 14\u2032 59.9999\u2033 W",
        "N 42° 30.000' W 076° 15.000'",
        "42°30' -76°15'",
    ],
)
def test_a_place_as_maps_and_people_write_it(typed):
    assert read_place(typed)[:2] == (42.5, -76.25)


@pytest.mark.parametrize(
    "typed",
    [
        "46,7",
        "46,7,5",
        "46.7",
        "Paris",
        "151.2, -33.9",
        "-42S 76W",
        "42N 76N",
        "42°75'N 7°E",
        "46 5 550",
    ],
)
def test_an_unclear_place_is_refused(typed):
    with pytest.raises(UsageError):
        read_place(typed)
