"""Ways to run the command."""

import gc
import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

from monitor.cli.main import run_command
from monitor.common.logs import start_logging
from tests.support.needs import PROGRAMS, program, root

SONGPOST = [sys.executable, "-m", "monitor"]
SERVICES = ("run", "demo", "dashboard", "doctor")  # they start threads and open devices


@contextmanager
def _captured(descriptor, redirect):
    """Gives a file that takes what Python, native libraries and child processes write to a stream."""
    original = os.dup(descriptor)
    with tempfile.TemporaryFile("a+", 1, encoding="utf-8", errors="backslashreplace") as file:
        os.dup2(file.fileno(), descriptor)
        try:
            with redirect(file):
                yield file
        finally:
            os.dup2(original, descriptor)
            os.close(original)


def _in_process(arguments, cwd="."):
    with ExitStack() as stack:
        stack.callback(gc.unfreeze)  # a command hides all that is loaded from the collector
        stack.enter_context(chdir(cwd))
        stack.enter_context(mock.patch.object(logging.root, "handlers", []))
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.getsignal(number))
        out = stack.enter_context(_captured(1, redirect_stdout))
        err = stack.enter_context(_captured(2, redirect_stderr))
        start_logging()
        status = run_command(arguments)
        for file in (out, err):
            file.seek(0)
        return subprocess.CompletedProcess(arguments, status, out.read(), err.read())


def songpost(*arguments, status=0, own_process=False, **options):
    """Runs a command to its end, and checks its exit status.

    It runs in this process, which saves the imports, unless it is a service or has options other
    than `cwd`. Ask for `own_process` to test what a library prints or does once, as it loads.
    """
    arguments = list(map(str, arguments))
    if own_process or arguments[0] in SERVICES or options.keys() - {"cwd"}:
        done = subprocess.run(
            [*SONGPOST, *arguments], capture_output=True, text=True, timeout=300, **options
        )
    else:
        done = _in_process(arguments, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def replay(*arguments, **options):
    return [
        json.loads(line)
        for line in songpost(
            "replay", "--format", "jsonl", *arguments, **options
        ).stdout.splitlines()
    ]


def isolated(script, **options):
    """Run a shell script in a network namespace that has only loopback."""
    root()
    path = f"{Path(sys.executable).parent}:{PROGRAMS}"
    command = [
        program("unshare"),
        "--net",
        "--pid",
        "--fork",
        "--mount-proc",
        "--kill-child",
        "bash",
        "-ec",
        f"ip link set lo up\n{script}",
    ]
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        timeout=300,
        env={**os.environ, "PATH": path},
        **options,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done
