"""A store and its outbox, and installed languages."""

import pytest

from monitor.models.languages import install_language
from monitor.store.database import Store
from monitor.store.outbox import Outbox


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "data") as own:
        yield own


@pytest.fixture
def outbox(store):
    return Outbox(store)


@pytest.fixture
def no_languages(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))


@pytest.fixture
def languages(no_languages):
    german = {"Turdus merula": "Amsel", "Parus major": "Kohlmeise", "Coloeus monedula": "Dohle"}
    install_language("de", german)
    install_language("fr", {"Turdus merula": "Merle noir", "Parus major": "Mésange charbonnière"})
