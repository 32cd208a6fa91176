"""Asking questions in a terminal, or taking every default for a script."""

import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass
from getpass import getpass

from monitor.common.errors import SongpostError, UsageError
from monitor.common.logs import one_line, redacted
from monitor.common.text import tidy

log = logging.getLogger(__name__)


def _answer_to(prompt: str) -> str:
    print(one_line(redacted(prompt)), end=" ", file=sys.stderr, flush=True)
    line = sys.stdin.readline() if sys.stdin else ""
    if not line or not sys.stdin.isatty():  # no terminal has ended the line
        print(file=sys.stderr)
    if not line:
        raise UsageError("there is nobody to answer; give --yes to take the defaults")
    return line.strip()


def _yes_or_no(typed: str) -> bool:
    word = tidy(typed).casefold()
    if word not in ("y", "yes", "n", "no"):
        raise UsageError("answer yes or no")
    return word.startswith("y")


@dataclass(frozen=True)
class Dialogue:
    is_interactive: bool

    def ask[T](self, question: str, default: str, read: Callable[[str], T]) -> T | None:
        """Asks until `read` takes the answer. None is for the default."""
        while self.is_interactive:
            typed = _answer_to(f"{question} [{default}]:")
            if not typed or typed == default:
                break
            try:
                return read(typed)
            except SongpostError as error:
                log.error("%s", error)
        return None

    def confirm(self, question: str, *, default: bool) -> bool:
        answer = self.ask(question, "yes" if default else "no", _yes_or_no)
        return default if answer is None else answer

    def ask_password(self, question: str) -> str:
        """It is not shown as it is typed. Empty for none."""
        if not self.is_interactive:
            return ""
        return getpass(f"{question}: ") if sys.stdin.isatty() else _answer_to(f"{question}:")
