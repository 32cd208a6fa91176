"""The `songpost` command. Only the module of the command that was called is imported."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pkgutil import resolve_name
from typing import Annotated

import typer

from monitor.common.errors import SongpostError
from monitor.common.imports import importing
from monitor.common.logs import redacted, start_logging
from monitor.common.processes import StreamThread

COMMANDS = {
    name: f"monitor.cli.{name}:{name}"
    for name in (
        "setup",
        "demo",
        "run",
        "replay",
        "survey",
        "search",
        "teach",
        "evaluate",
        "dashboard",
        "records",
        "clips",
        "doctor",
        "models",
    )
} | {
    "import": "monitor.cli.importing:import_history",
    "backup": "monitor.cli.backup:backup",
    "restore": "monitor.cli.backup:restore",
}
EXTRAS = {  # by the module that each brings
    "torch": "train",
    "torchaudio": "train",
    "torchvision": "train",
    "timm": "train",
    "onnxscript": "train",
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
    """The app with only the command `called`, or with all if that names none."""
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
    shown = [redacted(argument) for argument in sys.orig_argv]
    if shown != sys.orig_argv:
        from setproctitle import setproctitle

        setproctitle(" ".join(shown))


def _fail(problem: str, status: int) -> int:
    logging.getLogger(__name__).error("%s", problem)
    return status


def _fail_parsing(error: typer.TyperException) -> int:
    """One line instead of Typer's four. With no arguments at all, its message is the help."""
    message = error.format_message()
    if message.startswith("Usage:"):
        print(message, file=sys.stderr)
        return error.exit_code
    context = getattr(error, "ctx", None)
    command = context.command_path if context else "songpost"
    return _fail(f"{' '.join(message.split())} (see `{command} --help`)", error.exit_code)


def run_command(arguments: Sequence[str]) -> int:
    """Run a command line in this process, and return its exit status."""
    try:
        try:
            with importing():
                app = _build(arguments[0] if arguments else "")
            status = app(list(arguments), prog_name="songpost", standalone_mode=False)
        finally:
            print(end="", flush=True)  # output that cannot be written is an error too
    except SystemExit as end:
        return int(end.code or 0)
    except typer.TyperException as error:
        return _fail_parsing(error)
    except SongpostError as error:
        return _fail(str(error), error.exit_status)
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        extra = EXTRAS[error.name]
        install = f"uv tool install --python 3.14 '.[{extra}]'"
        return _fail(f"this needs the extra {extra!r}: in a clone, {install}", 2)
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        return _fail(f"{where}{error.strerror or error}", 1)
    return int(status or 0)


def _drop_unwritable_output() -> None:
    """Python would try a full disk or a closed pipe again as it ends, and exit with 120."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                stream.close()


def main() -> None:
    status = 1

    @atexit.register  # the first to be registered runs last
    def finish() -> None:
        _drop_unwritable_output()
        if StreamThread.is_any_alive():
            os._exit(status)
        if "torch" in sys.modules:
            gc.unfreeze()  # its extensions print every object that outlives them
        else:
            gc.freeze()  # or Python would search all that was loaded for garbage, several times

    start_logging()
    _hide_passwords()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    status = run_command(sys.argv[1:])
    sys.exit(status)
