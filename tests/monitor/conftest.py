"""A store and its outbox."""

import pytest

from monitor.store.database import Store
from monitor.store.outbox import Outbox


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "data") as own:
        yield own


@pytest.fixture
def outbox(store):
    return Outbox(store)
