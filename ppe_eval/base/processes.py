"""Ends a program together with all that it started."""

import os
import signal
from contextlib import suppress


def end_group(leader: int) -> None:
    """`leader` is the id of a process that was started in a group of its own."""
    with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a group that has ended
        os.killpg(leader, signal.SIGKILL)
