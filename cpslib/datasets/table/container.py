"""The reader's result."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cpslib.datasets.table.timestamps import TimestampParser

_ROW_FIELDS = ("values", "file_positions", "times", "labels", "groups", "rows", "files")


@dataclass(frozen=True)
class Table:
    """A file's signals as floats, with each row's time, label and group.

    Attributes:
        names: The signals' names.
        values: Shape (n_rows, len(names)), with NaN for a missing value.
        file_positions: A sort key that restores file order, reversed for a newest-first file.
        times: datetime64, timedelta64 (time of day only) or floats. None without a time column.
        labels: Each row's class, if `ReaderOptions.label` was given.
        groups: Each row's machine or run, if `ReaderOptions.group` was given.
        timestamp_parser: The parser of `times`, for reading a continuation of this table.
        header: All column names of the file.
        rows: Each row's zero-based index among the data lines of its file.
        files: Each row's file name, if several files were read.
        likely_group: A column that appears to identify machines, if `groups` is None.
        is_long_format: Whether the file had one line per tag, so that a silent tag has no column.
        decimal_marks: Evidence of each signal's decimal mark; see `numbers.infer_decimal_marks`.
    """

    names: list[str]
    values: np.ndarray
    file_positions: np.ndarray
    times: np.ndarray | None = None
    labels: pd.Categorical | None = None
    groups: pd.Categorical | None = None
    timestamp_parser: TimestampParser | None = None
    header: list[str] = field(default_factory=list)
    rows: np.ndarray = field(default_factory=lambda: np.array([]))
    files: pd.Categorical | None = None
    likely_group: str | None = None
    is_long_format: bool = False
    decimal_marks: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not len(self.rows):
            object.__setattr__(self, "rows", self.file_positions)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def time_deltas(self) -> np.ndarray:
        """The time to the next row, shape (n_rows - 1,), in microseconds unless `times` are floats.

        It is NaN across a group or file boundary.
        """
        assert self.times is not None
        deltas = np.diff(self.times)
        if deltas.dtype.kind != "f":
            deltas = deltas / np.timedelta64(1, "us")
        deltas[self.boundaries - 1] = np.nan
        return deltas

    @cached_property
    def boundaries(self) -> np.ndarray:
        """The indices of the rows that start another group or file."""
        changes = [np.diff(ids.codes) for ids in (self.groups, self.files) if ids is not None]
        return np.flatnonzero(np.any(changes, axis=0)) + 1

    def take(self, rows: np.ndarray | slice) -> "Table":
        """Return a table of the `rows` selected by indices, a boolean mask or a slice."""
        arrays = {name: getattr(self, name) for name in _ROW_FIELDS}
        selected = {name: array[rows] for name, array in arrays.items() if array is not None}
        return replace(self, **selected)
