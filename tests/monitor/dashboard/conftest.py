"""A dashboard over an empty store."""

import pytest

from monitor.dashboard.server import serve
from monitor.settings import DashboardSettings
from monitor.store.database import Store
from tests.support import (
    free_port,
)


@pytest.fixture
def served(tmp_path):
    with Store(tmp_path / "data") as store:

        def start(**settings):
            port = free_port()
            serve(DashboardSettings(port=port, **settings), store)
            return port

        start.store = store
        yield start
