import pytest

from tests.support.cards import Cards


@pytest.fixture
def cards(tmp_path, toy):
    return Cards(tmp_path, toy)
