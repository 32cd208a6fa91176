"""Keeping a long-running process small."""

import ctypes
import platform


def return_freed_memory() -> None:
    """Loading a network frees more than the network's size, which glibc would keep for good."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
