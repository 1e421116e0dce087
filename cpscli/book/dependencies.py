"""The build's side of `cpslib.study.used`: the files that a notebook's run depended on."""

import os
import sys
from pathlib import Path

from cpslib.study.used import note

_PROJECT_PACKAGES = ("cpslib", "cpsstudy", "cpscli")


def log_loaded_modules(notebook_directory: str) -> None:
    """Log the modules loaded so far from the project's packages or from `notebook_directory`."""
    for name, module in sys.modules.copy().items():
        # Through `__dict__`, because attribute access makes a lazy module load itself.
        path = getattr(module, "__dict__", {}).get("__file__")
        is_project_module = name.partition(".")[0] in _PROJECT_PACKAGES
        if isinstance(path, str) and (
            is_project_module or path.startswith(notebook_directory + os.sep)
        ):
            note([path])


def read_dependency_log(log_path: Path) -> list[str]:
    return sorted({os.fsdecode(line) for line in log_path.read_bytes().splitlines()})
