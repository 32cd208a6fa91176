import shutil

import pytest

from tests.monitor.search import sounds
from tests.support import songpost


@pytest.fixture(scope="session")
def surveyed(tmp_path_factory):
    """A folder with `card`, its `survey` by the starter, and `frog.wav`. No test may change it."""
    folder = tmp_path_factory.mktemp("search")
    sounds.write_card(folder / "card")
    sounds.save(folder / "frog.wav", sounds.frog(50))
    flags = ["--timezone", "UTC+2", "--exhaustive", "--workers", 1]
    songpost("survey", folder / "card", "--data-dir", folder / "survey", *flags)
    return folder


@pytest.fixture
def own_survey(surveyed, tmp_path):
    return shutil.copytree(surveyed / "survey", tmp_path / "survey")
