import pytest

from tests.monitor.formats.surveys import fill


@pytest.fixture
def survey(tmp_path):
    return fill(tmp_path / "survey")
