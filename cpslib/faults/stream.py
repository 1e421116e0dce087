"""Incremental prediction, with the same results as one batch."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cpslib.faults.features import REFERENCE_ROWS
from cpslib.faults.runs import Runs, encode_groups
from cpslib.faults.validation import split_group_column
from cpslib.validation import convert_rows


class Assessment(NamedTuple):
    """A classifier's outputs for some rows.

    Attributes:
        labels: The predicted labels, shape (n_rows,).
        probabilities: Shape (n_rows, n_classes).
        unfamiliarity: Shape (n_rows,). Above 1, the row is unlike the training rows.
        blank: Whether the row has no reading at all, shape (n_rows,).
    """

    labels: np.ndarray
    probabilities: np.ndarray
    unfamiliarity: np.ndarray
    blank: np.ndarray

    @property
    def familiar(self) -> np.ndarray:
        """Whether each row is like the training rows."""
        return self.unfamiliarity <= 1

    def take(self, rows: np.ndarray) -> "Assessment":
        """Return the outputs for the row indices `rows`."""
        return Assessment(*(field[rows] for field in self))


class Stream:
    """Assesses rows as they arrive. Create one with `FaultClassifier.stream`.

    Args:
        assess: Assesses the given row indices of some runs.
        columns: The labels of the columns of readings.
        context: The number of recent rows to keep for each run, besides its first rows.
        group_column: The column that identifies each row's run, if there is one.
    """

    def __init__(
        self,
        assess: Callable[[Runs, np.ndarray], Assessment],
        columns: Sequence[Hashable],
        context: int,
        group_column: Hashable = None,
    ) -> None:
        self.assess = assess
        self.columns = list(columns)
        self.context = context
        self.group_column = group_column
        self.buffers: dict[Hashable, np.ndarray] = {}

    def update(self, rows: Any, groups: Any = None) -> Assessment:
        """Assess the next row, or the next several.

        Args:
            rows: One row, as a dict, a Series or a sequence; a list of those; or a table.
            groups: The run of all the rows, or of each. By default it is read from `group_column`.

        Returns:
            One entry for each row.
        """
        X = self._convert_rows(rows)
        if groups is None and self.group_column is not None:
            table = pd.DataFrame([rows]) if isinstance(rows, Mapping | pd.Series) else rows
            table = pd.DataFrame(table) if isinstance(table, list) else table
            groups = split_group_column(table, self.group_column)[1]
        single_group = np.zeros(len(X), dtype=int), [groups]
        codes, names = encode_groups(groups, len(X)) if np.ndim(groups) else single_group
        group_rows = [np.flatnonzero(codes == code) for code in range(len(names))]
        histories = [
            np.vstack([self.buffers.get(name, X[:0]), X[indices]])
            for name, indices in zip(names, group_rows, strict=True)
        ]
        stops = np.cumsum([len(history) for history in histories])
        new_rows = [
            np.arange(stop - len(indices), stop)
            for stop, indices in zip(stops, group_rows, strict=True)
        ]
        runs = Runs(np.vstack(histories), (0, *stops[:-1]))
        assessment = self.assess(runs, np.concatenate(new_rows))
        self.buffers.update(zip(names, map(self._truncate_history, histories), strict=True))
        return assessment.take(np.argsort(np.concatenate(group_rows)))

    def forget(self, group: Hashable = None) -> None:
        """End the run `group`. Its next row starts a new run."""
        self.buffers.pop(group, None)

    def _truncate_history(self, history: np.ndarray) -> np.ndarray:
        """Keep the first rows, the last `context`, and each column's last reading between them."""
        if len(history) <= REFERENCE_ROWS + self.context:
            return history
        middle = history[REFERENCE_ROWS : -self.context]
        # The paper's methods forward-fill gaps of any length.
        last_rows = len(middle) - 1 - np.isnan(middle[::-1]).argmin(axis=0)
        last_readings = middle[last_rows, np.arange(len(last_rows))]
        return np.vstack([history[:REFERENCE_ROWS], last_readings, history[-self.context :]])

    def _convert_rows(self, rows: Any) -> np.ndarray:
        if isinstance(rows, list) and rows and isinstance(rows[0], Mapping | pd.Series):
            return np.vstack([self._convert_rows(row) for row in rows])
        is_table = hasattr(rows, "columns")
        if isinstance(rows, Mapping | pd.Series) or is_table:
            names = set(rows.columns if is_table else rows.keys())
            absent = [name for name in self.columns if name not in names]
            if not absent and is_table:
                rows = rows[self.columns]
            elif not absent:
                rows = np.array([rows[name] for name in self.columns], dtype=object).T
            elif self.columns != list(range(len(self.columns))):
                raise ValueError(
                    f"rows has no column {absent[0]!r}. Pass NaN for a missing reading."
                )
        X = convert_rows(rows if is_table else np.atleast_2d(rows))[0]
        if X.shape[1:] != (len(self.columns),):
            raise ValueError(
                f"rows must have at least one row of {len(self.columns)} readings; "
                f"got shape {X.shape}."
            )
        return X
