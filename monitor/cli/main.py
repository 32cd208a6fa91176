"""The `songpost` command. Only the module of the command that was called is imported."""

import atexit
import io
import logging
import os
import sys
from pkgutil import resolve_name
from typing import Annotated

import typer

from monitor.common.errors import SongpostError
from monitor.common.imports import importing
from monitor.common.logs import redacted, start_logging

COMMANDS = {
    name: f"monitor.cli.{name}:{name}"
    for name in ("demo", "run", "replay", "evaluate", "dashboard", "records", "doctor", "models")
}
EXTRAS = {
    "torch": "train",
    "timm": "train",
    "onnx": "train",
    "ai_edge_litert": "tflite",
    "ray": "ray",
}


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"songpost {version('songpost')}")
        raise typer.Exit


Version = Annotated[
    bool,
    typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
]


def _build(called: str) -> typer.Typer:
    commands = dict(COMMANDS)
    if called == "--version":
        commands = {}
    elif called not in commands:
        from importlib.metadata import entry_points

        commands |= {point.name: point.value for point in entry_points(group="songpost.commands")}
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )

    @app.callback()
    def songpost(version: Version = False) -> None:
        """Name the birds in live or recorded audio, and publish them over MQTT."""

    for name in [called] if called in commands else commands:
        command = resolve_name(commands[name])
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _hide_passwords() -> None:
    """Any user of a machine can read a process's arguments."""
    if (shown := list(map(redacted, sys.orig_argv))) != sys.orig_argv:
        from setproctitle import setproctitle

        setproctitle(" ".join(shown))


def _run() -> int:
    """The exit status."""
    try:
        try:
            with importing():
                app = _build(sys.argv[1] if sys.argv[1:] else "")
            app(prog_name="songpost")
        finally:
            print(end="", flush=True)
    except SystemExit as end:
        return int(end.code or 0)
    except SongpostError as error:
        problem, status = str(error), error.exit_status
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        extra = EXTRAS[error.name]
        problem, status = f"this needs the extra {extra!r}: in a clone, pip install '.[{extra}]'", 2
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        problem, status = f"{where}{error.strerror or error}", 1
    else:
        return 0
    logging.getLogger(__name__).error("%s", problem)
    return status


def main() -> None:
    status = 1
    # The last exit handler skips Python's teardown, which is slow, and crashes if a stream is
    # still stuck in FFmpeg.
    atexit.register(lambda: os._exit(status))
    start_logging()
    _hide_passwords()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    status = _run()
    sys.exit(status)
