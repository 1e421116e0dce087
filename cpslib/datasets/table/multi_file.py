"""Read several files, or the tables in a directory. Each file is a separate run."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from logging import LogRecord
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cpslib.datasets.table.cells import (
    STRING_DTYPE,
    ReaderOptions,
    normalize_name,
    parse_categories,
)
from cpslib.datasets.table.container import Table
from cpslib.datasets.table.file_formats import WORKBOOK_SUFFIXES
from cpslib.datasets.table.messages import capture_messages, logger
from cpslib.datasets.table.read import read_table, validate_column_names
from cpslib.datasets.table.timestamps import AmbiguousDateError, TimestampParser

InputPaths = Path | str | Sequence[Path | str]
TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".dat", ".gz", ".bz2", ".zip", ".parquet", ".pq"),
    *WORKBOOK_SUFFIXES,
)
_IGNORED_PATH_PATTERN = re.compile(r"(^|/)([.~]|__MACOSX|read ?me|licen[cs]e)", re.IGNORECASE)
# The start of an empty file, or of the CSV that the drift or predict command prints.
_NO_READINGS_PATTERN = re.compile(
    rb"\Z|(time|row),(onset,kind,concept,|(group,)?label(,p\(|(,file)?\r?\n))"
)


def read_files(source: InputPaths, options: ReaderOptions) -> Table:
    """Read files into one table.

    Args:
        source: Files or directories.
        options: The reader's options. Without `options.group`, each file is a group.

    Returns:
        All rows, ordered by group. If there are several files, `files` holds each row's file.
    """
    tables = read_tables(source, options)
    if len(tables) == 1:
        return tables.popitem()[1]
    table = concatenate_tables(list(tables.values()))
    files = pd.Categorical(np.repeat(list(tables), list(map(len, tables.values()))), list(tables))
    stride = 2 * (1 + abs(table.file_positions).max())
    positions = table.file_positions + files.codes.astype(int) * stride
    groups = files if table.groups is None else table.groups
    table = replace(table, file_positions=positions, files=files, groups=groups)
    return table.take(np.argsort(groups.codes, kind="stable"))


def read_tables(
    source: InputPaths, options: ReaderOptions, earlier: TimestampParser | None = None
) -> dict[str, Table]:
    """Read each file into its own table. One file may resolve another's dates and decimal marks.

    Args:
        source: Files or directories.
        options: The reader's options. The label and ignored columns must be in at least one file.
        earlier: The timestamp parser of the data that these files continue.

    Returns:
        The tables, by the names from `find_files`.
    """
    files = find_files(source)
    file_options = replace(options, optional=[*options.ignore, options.label or ""])
    tables: dict[str, Table] = {}
    messages: dict[str, list[LogRecord]] = {}
    for is_last_pass in (len(files) == 1, True):
        parsers = filter(None, (table.timestamp_parser for table in tables.values()))
        date_order = next((parser.date_order for parser in parsers if parser.date_order), None)
        inherited = earlier or (
            TimestampParser([""], date_order=date_order) if date_order else None
        )
        for name in [name for name in files if name not in tables]:
            try:
                with capture_messages() as messages[name]:
                    tables[name] = read_table(files[name], file_options, inherited)
                file_options = replace(file_options, known_decimal_marks=tables[name].decimal_marks)
            except ValueError as error:
                if is_last_pass or not isinstance(error, AmbiguousDateError):
                    raise ValueError(f"{name}: {error}") if len(files) > 1 else error from None
    validate_column_names(options, list(tables.values()))
    _log_merged_messages(messages)
    return {name: tables[name] for name in files}


def find_files(source: InputPaths) -> dict[str, Path]:
    """List the files to read.

    Args:
        source: Files, or directories to search recursively in natural order (2.csv before 10.csv).
            Among several files, empty ones and the commands' earlier output are skipped.

    Returns:
        The files, by their paths relative to their common directory.
    """
    files: list[Path] = []
    for path in map(Path, [source] if isinstance(source, Path | str) else source):
        if not path.exists() and str(path) != "-":
            raise ValueError(f"There is no file {str(path)!r}.")
        files += _search_directory(path) if path.is_dir() else [path]
    files = [file for file in files if len(files) == 1 or _has_readings(file)] or files
    root = os.path.commonpath([os.path.dirname(os.path.abspath(file)) for file in files])
    return {Path(os.path.relpath(file, root)).as_posix(): file for file in files}


def concatenate_tables(tables: Sequence[Table]) -> Table:
    """Stack `tables`, with the union of their columns. Times are kept if they have one dtype."""
    names = {normalize_name(name): name for table in reversed(tables) for name in table.names}
    frames = [pd.DataFrame(t.values, columns=list(map(normalize_name, t.names))) for t in tables]
    keys = list(dict.fromkeys(key for frame in frames for key in frame))
    fields: dict[str, Any] = {"values": pd.concat(frames).reindex(columns=keys).to_numpy()}
    for field in ("file_positions", "rows", "times"):
        arrays = [getattr(table, field) for table in tables]
        kinds = {array is not None and array.dtype.kind for array in arrays}
        fields[field] = np.concatenate(arrays) if len(kinds) == 1 and all(kinds) else None
    for field in ("labels", "groups", "files"):
        if any(getattr(table, field) is not None for table in tables):
            cells = (
                pd.Series(getattr(t, field), range(len(t)), dtype=STRING_DTYPE) for t in tables
            )
            fields[field] = parse_categories(pd.concat(cells), [""])
    return replace(tables[-1], names=[names[key] for key in keys], **fields)


def _search_directory(directory: Path) -> list[Path]:
    files = [
        file
        for file in directory.rglob("*")
        if file.suffix.lower() in TABLE_SUFFIXES
        and not _IGNORED_PATH_PATTERN.search(file.relative_to(directory).as_posix())
    ]
    if not files:
        raise ValueError(f"The directory {str(directory)!r} holds no table.")
    return sorted(
        files, key=lambda file: re.sub(r"\d+", lambda match: match[0].zfill(20), str(file))
    )


def _has_readings(file: Path) -> bool:
    if not file.is_file():  # a pipe can be read only once
        return True
    with file.open("rb") as stream:
        return not _NO_READINGS_PATTERN.match(stream.read(100))


def _log_merged_messages(messages: dict[str, list[LogRecord]]) -> None:
    """Log each distinct message once, with the first file's name unless it applies to all."""
    files_by_message: dict[tuple[int, str], list[str]] = {}
    for name, records in messages.items():
        for record in records:
            files_by_message.setdefault((record.levelno, record.getMessage()), []).append(name)
    if len(messages) > 1:
        logger.info("Read %s files.", f"{len(messages):,}")
    for (level, message), (first, *others) in files_by_message.items():
        suffix = f" and {len(others):,} more" if others else ""
        prefix = "" if len(others) + 1 >= len(messages) else f"{first}{suffix}: "
        logger.log(level, "%s%s", prefix, message)
