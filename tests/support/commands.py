"""Ways to run the command."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.needs import PROGRAMS, program, root

SONGPOST = [sys.executable, "-m", "monitor"]


def songpost(*arguments, status=0, **options):
    done = subprocess.run(
        [*SONGPOST, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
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
