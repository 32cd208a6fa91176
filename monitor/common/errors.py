"""Errors that users can mend. The command prints them as one line, without a traceback."""


class SongpostError(Exception):
    """Some input or device failed. The message says what to do."""

    exit_status = 1


class UsageError(SongpostError):
    """A flag or a setting is wrong."""

    exit_status = 2
