"""The `songpost` command itself."""

from importlib.metadata import version

from tests.support import songpost


def test_the_version_is_the_packages():
    assert songpost("--version").stdout == f"songpost {version('songpost')}\n"
