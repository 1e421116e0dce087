"""The files on which a running notebook depends. The build runs it again when one changes."""

import os
from collections.abc import Iterable
from pathlib import Path


def get_dependency_log_path() -> str | None:
    """Return the file in which a build collects the dependencies, or None outside a build."""
    return os.environ.get("CPSLIB_USED")


def note(files: Iterable[Path | str]) -> None:
    """Add files to the running notebook's dependencies. Outside a build, do nothing.

    Args:
        files: Paths, which need not exist yet. An absolute path is a file. A relative one is a
            data file, wherever `DataSource` finds it.
    """
    if log_path := get_dependency_log_path():
        with open(log_path, "ab") as stream:
            stream.writelines(os.fsencode(file) + b"\n" for file in files)
