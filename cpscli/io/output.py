"""CSV on standard output, and validation of the files that the commands write."""

import csv
import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from cpslib.serialization import archive

# Every report starts with this. Any other HTML file is the user's own, and is never overwritten.
REPORT_START = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; \
style-src 'unsafe-inline'">
"""
# For each option: a description of its file, and the kind that `_read_file_kind` returns for it.
_OUTPUT_KINDS = {
    "report": ("a report of cpslib", "report"),
    "save": ("a model from `cpslib diagnose --save`", "Labeller"),
    "state": ("a state of `cpslib drift`", "MonitorState"),
}
# A spreadsheet treats these characters as a formula, and may also split a line at ; or a tab.
_FORMULA_PATTERN = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])")
_NUMBER_PATTERN = re.compile(r"[-+]?\d*\.?\d+(e[-+]?\d+)?")


def escape_csv_formula(cell: str) -> str:
    """Insert an apostrophe wherever a spreadsheet would otherwise evaluate `cell`."""
    return cell if _NUMBER_PATTERN.fullmatch(cell) else _FORMULA_PATTERN.sub(r"\1'", cell)


def write_csv_rows(rows: Iterable[Iterable[Any]]) -> None:
    """Write to standard output, and flush. Pass the user's text through `escape_csv_formula`."""
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    csv.writer(sys.stdout, lineterminator="\n").writerows(rows)
    sys.stdout.flush()


def validate_output_paths(input_paths: Sequence[Path], **output_paths: Path | None) -> None:
    """Raise ValueError for an output that is not writable or would destroy another file.

    The keywords are `report`, `save` and `state`. Each may replace only a file of its own kind.
    """
    used_paths = dict.fromkeys(input_paths, "the input")
    for option, path in output_paths.items():
        if path is None:
            continue
        for used_path, role in used_paths.items():
            if _is_same_file(path, used_path):
                raise ValueError(f"--{option} {path} would overwrite {role}.")
        directory = next(parent for parent in path.resolve().parents if parent.exists())
        if path.is_dir() or not directory.is_dir() or not os.access(directory, os.W_OK):
            raise ValueError(f"--{option} {path} is not a file that can be written.")
        description, kind = _OUTPUT_KINDS[option]
        if path.is_file() and path.stat().st_size and _read_file_kind(path) != kind:
            raise ValueError(
                f"--{option} {path} would overwrite a file that is not {description}, or is "
                "damaged. Choose another name."
            )
        used_paths[path] = f"the file of --{option}"


def _read_file_kind(path: Path) -> str | None:
    with path.open("rb") as file:
        prefix = file.read(len(REPORT_START))
    return "report" if prefix == REPORT_START.encode() else archive.read_archive_kind(path)


def _is_same_file(path: Path, other: Path) -> bool:
    if path.resolve() == other.resolve():
        return True
    if not path.exists():
        return False
    if str(other) == "-":  # standard input may be redirected from a file
        return os.path.samestat(path.stat(), os.fstat(0))
    return other.exists() and path.samefile(other)
