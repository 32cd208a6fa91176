import os
from contextlib import ExitStack

import pytest
from hypothesis import settings

import monitor  # noqa: F401 - turns telemetry off before anything imports ONNX Runtime
from tests import toys
from tests.browser.fixtures import browsers, page  # noqa: F401
from tests.support import SONGPOST, Listener, Mosquitto, Process, free_port

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests themselves run side by side


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """No test reads or writes the user's own settings, data, models or cache."""
    home = tmp_path_factory.mktemp("home")
    os.environ.update(
        XDG_CONFIG_HOME=str(home / "config"),
        XDG_DATA_HOME=str(home),
        SONGPOST_CACHE=str(home / "cache"),
    )


@pytest.fixture
def running():
    """Takes a process or listener, and ends it with the test."""
    with ExitStack() as stack:

        def keep(thing):
            stack.callback(getattr(thing, "kill", None) or thing.close)
            return thing

        yield keep


@pytest.fixture
def broker(tmp_path, running):
    return running(Mosquitto(tmp_path))


@pytest.fixture
def heard(broker, running):
    return running(Listener(broker.port))


@pytest.fixture
def toy(tmp_path):
    return toys.bundle(tmp_path / "toy")


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """A folder with birds.csv, noise.csv and the recipe tiny.yaml."""
    from tests.support.training import write_data

    return write_data(tmp_path_factory.mktemp("data"))


@pytest.fixture
def xeno_canto(tmp_path_factory, running):
    from tests.support.xeno_canto import serve

    return running(serve(tmp_path_factory.mktemp("xeno-canto")))


@pytest.fixture
def station(tmp_path, broker, running):
    """Starts `songpost run` as the station `garden`."""

    def start(*arguments, data=None, **options):
        port = free_port()
        usual = [
            "--mqtt",
            broker.url,
            "--station",
            "garden",
            "--port",
            port,
            "--data-dir",
            data or tmp_path / "data",
        ]
        process = running(
            Process([*SONGPOST, "run", *usual, *arguments], tmp_path / "station.log", **options)
        )
        process.port = port
        return process

    return start


@pytest.fixture
def new_user(tmp_path, monkeypatch):
    """A user with no settings, models or translations, whose machine speaks English."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "share"))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")


@pytest.fixture
def hub(new_user, monkeypatch, running):
    from tests.support.hub import Hub

    server = running(Hub())
    for variable, url in server.env.items():
        monkeypatch.setenv(variable, url)
    return server
