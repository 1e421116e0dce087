"""A model that `cpslib diagnose --save` wrote. It labels a table, or rows as they arrive."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cpslib.datasets.table.cells import STRING_DTYPE, normalize_name, resolve_name
from cpslib.datasets.table.numbers import parse_numbers
from cpslib.faults.classifier import FaultClassifier
from cpslib.faults.stream import Stream
from cpslib.faults.windows import compute_sample_span
from cpslib.serialization.archive import load_archive
from cpslib.serialization.validation import require, require_indices

BATCH_VALUE_COUNT = 200_000  # values labelled at a time, which bounds the memory
DEAD_SENSOR_ROWS = 10  # rows without a value, after which a sensor counts as dead
MAX_CONTEXT_VALUES = 10_000_000  # columns times the rows that one prediction of a saved model reads
FORMAT_1_CONTEXT = 96  # rows that the default model of the first release read
# Indices into `LabelStream.label_names`.
UNKNOWN_CODE = -2
BLANK_CODE = -1

type Columns = pd.DataFrame | Mapping[str, pd.Series]


@dataclass
class Labeller:
    """A `FaultClassifier` of class indices, with the names of its columns and classes.

    Attributes:
        classifier: The fitted classifier.
        names: The names of the columns that it reads.
        classes: The name of each class index.
        step: The time between the rows of the training data.
        gap: A longer time between two rows starts a new run.
        group: The name of the column that identifies machines.
        missing: The values that `--missing` declared to be missing.
        counters: The columns that the classifier reads as increments.
        required_sensors: Whether a class cannot be recognised without a column, shape
            (n_classes, n_columns).
        padding_row: The typical row that models of format 1 expect before each run.
        keep_sentinels: Whether training kept values such as -9999 as readings.
    """

    classifier: FaultClassifier
    names: list[str]
    classes: list[str]
    step: np.timedelta64 | float | None = None
    gap: np.timedelta64 | float | None = None
    group: str | None = None
    missing: tuple[str, ...] = ()
    counters: tuple[str, ...] = ()
    required_sensors: np.ndarray | None = None
    padding_row: np.ndarray | None = None
    keep_sentinels: bool = False

    def label(self, table: pd.DataFrame, *, force: bool = False) -> pd.DataFrame:
        """Label each row of a whole run.

        Args:
            table: The rows, oldest first, with the training data's columns in any order.
            force: Whether to accept a column whose whole range has moved, as with other units.

        Returns:
            A table with the index of `table`, a column ``label``, and a column ``p(NAME)`` of
            probabilities for each class.
        """
        if not isinstance(table, pd.DataFrame) or len(table) < 2:
            given = (
                f"{len(table)} rows" if isinstance(table, pd.DataFrame) else type(table).__name__
            )
            raise ValueError(
                f"table must be a DataFrame of 2 or more rows; got {given}. "
                "For single rows, use stream()."
            )
        if not force:
            runs = _group_row_indices(self.extract_groups(table), len(table)).values()
            self.check_ranges(self.extract_values(table)[np.concatenate([*runs])])
        return self.stream().update_many(table)

    def stream(self) -> "LabelStream":
        """Return a `LabelStream`, which keeps earlier rows so that the next may come one by one."""
        return LabelStream(self)

    def check_ranges(self, values: np.ndarray) -> None:
        """Raise ValueError if a column of `values` lies far outside its training range."""
        self.classifier.check_ranges(self.difference_counters(values), names=self.names)

    def extract_values(self, table: Columns) -> np.ndarray:
        """Return the model's columns of `table` as floats, shape (n_rows, n_columns)."""
        available_names = [name for name in table if isinstance(name, str)]
        columns = []
        for name in self.names:
            column = table[resolve_name(name, available_names)]
            if column.dtype.kind == "O":
                column = column.astype(STRING_DTYPE)
            columns.append(parse_numbers(column, ".", self.missing))
        return np.column_stack(columns)

    def extract_groups(self, table: Columns) -> np.ndarray | None:
        """Return each row's machine, or None if `table` has no such column."""
        for name in table:
            if self.group and normalize_name(str(name)) == normalize_name(self.group):
                return table[name].to_numpy()
        return None

    def difference_counters(self, values: np.ndarray) -> np.ndarray:
        """Return `values`, shape (n_rows, n_columns), with each counter as its increments."""
        if not self.counters:
            return values
        increments = np.diff(values, axis=0, prepend=np.nan)
        # Single precision drops the rounding error of the subtraction.
        return np.where(np.isin(self.names, self.counters), increments.astype(np.float32), values)

    def validate_loaded_state(self) -> None:
        """Check a loaded model, and label a few rows, which fails on inconsistent shapes."""
        for interval in (self.step, self.gap):
            is_interval = isinstance(interval, np.timedelta64 | np.number | float | int | None)
            require(is_interval, f"step and gap must be intervals; got {interval!r:.40}.")
        require_indices("A class", self.classifier.classes_.astype(int), len(self.classes))
        shape = len(self.classes), len(self.names)
        require(
            self.required_sensors is None or self.required_sensors.shape == shape,
            f"required_sensors must have the shape {shape}.",
        )
        context = max(self.classifier.context_, self.count_padding_rows())
        require(
            context * len(self.names) <= MAX_CONTEXT_VALUES,
            f"A prediction may read {MAX_CONTEXT_VALUES:,} values; this model reads {context:,} "
            f"rows of {len(self.names):,} columns.",
        )
        values = np.zeros((3, len(self.names)))
        self.stream().update_arrays(values)
        with suppress(ValueError):  # zeros may well be outside the training range
            self.check_ranges(values)

    def count_padding_rows(self) -> int:
        """Return the number of blank rows that a model of format 1 expects after `padding_row`."""
        if self.padding_row is None:
            return 0
        span = compute_sample_span(self.classifier.window_length, self.classifier.step)
        return max(FORMAT_1_CONTEXT, span)


def load_model(file: Path | str) -> Labeller:
    """Open a model that `cpslib diagnose --save` wrote. No code in the file is run.

    Args:
        file: The path of the model, from this or an earlier release.

    Returns:
        The model.

    Raises:
        ValueError: If the file is missing, damaged, not a model, or from a later release.

    Example:
        >>> stream = load_model("pump.model").stream()  # doctest: +SKIP
        >>> stream.update({"flow": 42.3, "pressure": 3.2})  # doctest: +SKIP
        'normal'
    """
    return load_archive(Labeller, Path(file))


class LabelStream:
    """Labels rows in the order of their arrival, and keeps the latest rows of each machine.

    A row unlike all the training rows is `unknown`, and a row with no value has no label.

    Attributes:
        label_names: The classes' names, then the name for an unknown row, then None.
    """

    def __init__(self, model: Labeller) -> None:
        self.model = model
        is_taken = "unknown" in map(normalize_name, model.classes)
        unknown_name = "unfamiliar" if is_taken else "unknown"
        self.label_names = np.array([*model.classes, unknown_name, None], dtype=object)
        class_indices = model.classifier.classes_.astype(int)
        self._class_projection = class_indices[:, None] == np.arange(len(model.classes))
        # For each machine: its stream, its latest rows and its latest time.
        self._runs: dict[Hashable, tuple[Any, Any, Any]] = {}

    def update(self, row: Mapping[str, Any] | pd.Series) -> str | None:
        """Label the next row.

        Args:
            row: The value of each column, by name.

        Returns:
            A class, the name for an unknown row, or None if every value is missing.
        """
        columns = {name: pd.Series([value], name=name) for name, value in row.items()}
        index = pd.Index([getattr(row, "name", None)])  # a row of a DataFrame may be named by time
        codes, _ = self._update_columns(columns, index)
        return self.label_names[codes[0]]

    def update_many(self, table: pd.DataFrame) -> pd.DataFrame:
        """Label the next rows.

        Args:
            table: The rows, oldest first.

        Returns:
            The labels and probabilities, as `Labeller.label` returns them.
        """
        codes, probabilities = self._update_columns(table, table.index)
        names = [f"p({name})" for name in self.model.classes]
        result = pd.DataFrame(probabilities, table.index, names)
        result.insert(0, "label", pd.Series(self.label_names[codes], table.index, dtype=object))
        return result

    def update_arrays(
        self, values: np.ndarray, times: np.ndarray | None = None, groups: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Label the next rows, given as arrays.

        Args:
            values: The model's columns, shape (n_rows, n_columns).
            times: Each row's time, shape (n_rows,). A step back or a long gap starts a new run.
            groups: Each row's machine, shape (n_rows,).

        Returns:
            Indices into `label_names`, shape (n_rows,), and probabilities, shape
            (n_rows, n_classes).
        """
        codes = np.empty(len(values), dtype=np.int16)
        probabilities = np.empty((len(values), len(self.model.classes)), dtype=np.float32)
        batch_size = 1 + BATCH_VALUE_COUNT // values.shape[1]
        for group, rows in _group_row_indices(groups, len(values)).items():
            stream, earlier_values, last_time = self._runs.get(group, (None, values[:0], None))
            starts_run = np.zeros(len(rows), dtype=bool)
            if times is not None:
                starts_run = self._find_run_starts(times[rows], last_time)
            starts = np.union1d(np.flatnonzero(starts_run), np.arange(0, len(rows), batch_size))
            for start, batch in zip(starts, np.split(rows, starts[1:]), strict=True):
                if stream is None or starts_run[start]:
                    stream = self._start_stream()
                    earlier_values = values[:0]
                recent_values = np.vstack([earlier_values, values[batch]])
                result = self._label_batch(stream, recent_values, len(earlier_values))
                codes[batch], probabilities[batch] = result
                earlier_values = recent_values[-DEAD_SENSOR_ROWS:].copy()
            self._runs[group] = stream, earlier_values, None if times is None else times[rows[-1]]
        probabilities[codes == BLANK_CODE] = np.nan
        return codes, probabilities

    def _find_run_starts(self, times: np.ndarray, last_time: Any) -> np.ndarray:
        steps = np.diff(times, prepend=times[0] if last_time is None else last_time)
        starts_run = steps < np.zeros_like(steps)
        if isinstance(self.model.gap, type(steps[0])):  # both are durations, or both are numbers
            starts_run |= steps > self.model.gap
        return starts_run

    def _label_batch(
        self, stream: Stream, values: np.ndarray, start: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Label `values[start:]`. The stream has already had the rows before `start`."""
        assessment = stream.update(self.model.difference_counters(values)[start:])
        is_unknown = ~assessment.familiar
        if self.model.required_sensors is not None:
            missing_counts = np.isnan(values).cumsum(axis=0)
            missing_counts[DEAD_SENSOR_ROWS:] -= missing_counts[:-DEAD_SENSOR_ROWS].copy()
            is_dead = missing_counts[start:] == DEAD_SENSOR_ROWS
            is_required = self.model.required_sensors[assessment.labels.astype(int)]
            is_unknown |= (is_dead & is_required).any(axis=1)
        conditions = [assessment.blank, is_unknown]
        codes = np.select(conditions, [BLANK_CODE, UNKNOWN_CODE], assessment.labels)
        return codes, assessment.probabilities @ self._class_projection

    def _update_columns(self, table: Columns, index: pd.Index) -> tuple[np.ndarray, np.ndarray]:
        columns = (index, *(column for _, column in table.items()))
        times = next((column.values for column in columns if column.dtype.kind == "M"), None)
        return self.update_arrays(
            self.model.extract_values(table), times, self.model.extract_groups(table)
        )

    def _start_stream(self) -> Stream:
        stream = self.model.classifier.stream()
        if self.model.padding_row is not None:
            blank_rows = np.full((self.model.count_padding_rows(), len(self.model.names)), np.nan)
            stream.update(np.vstack([self.model.padding_row, blank_rows]))
        return stream


def _group_row_indices(groups: Any, row_count: int) -> dict[Any, np.ndarray]:
    if not row_count:
        return {}
    if groups is None:
        return {None: np.arange(row_count)}
    if missing_count := pd.isna(groups).sum():
        raise ValueError(f"Every row needs a group, but {missing_count} of {row_count} have none.")
    return pd.Series(groups).groupby(groups, observed=True).indices
