"""Child processes that never outlive their parent, even one that was killed with SIGKILL."""

import os
import sys
import threading
import time

import psutil

from cpslib.serialization.atomic_write import is_process_alive

_POLL_SECONDS = 0.25


def build_python_command(code: str) -> list[str]:
    """Return the command for a child that runs `code`. It imports nothing from its directory."""
    return [sys.executable, "-P", "-c", f"{build_watchdog_code()}; {code}"]


def build_watchdog_code() -> str:
    """Return a line of code that makes the process that runs it exit with this one."""
    return f"import {__name__}; {__name__}.{exit_with_parent.__name__}({os.getpid()})"


def exit_with_parent(parent_pid: int) -> None:
    """Terminate this process as soon as the process `parent_pid` has ended."""

    def poll_parent() -> None:
        while is_process_alive(parent_pid):
            time.sleep(_POLL_SECONDS)
        psutil.Process().terminate()

    threading.Thread(target=poll_parent, daemon=True).start()
