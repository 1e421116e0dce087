"""The memory of the closed loop (Fig. 1): recent rows, their late labels, and the predictions."""

from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from cpslib.validation import is_polars, validate_integer


def concat_nonempty(pieces: list[Any]) -> Any:
    """Concatenate pandas objects, without letting an empty one change the type of the values."""
    nonempty = [piece for piece in pieces if len(piece)]
    return pd.concat(nonempty) if nonempty else pd.Series()


def to_data_frame(X: Any) -> pd.DataFrame:
    """Return rows as a pandas DataFrame. Those from polars keep their column names and types."""
    if is_polars(X):
        return pd.DataFrame({name: np.asarray(X[name]) for name in X.columns})
    return pd.DataFrame(X)


def to_label_series(y: Any) -> pd.Series:
    """Return labels as a Series. A single value, even None, is one label."""
    if isinstance(y, Set | Mapping):
        raise ValueError(f"y must be a sequence of labels in row order; got a {type(y).__name__}.")
    if isinstance(y, Iterator):
        y = list(y)
    shape = np.shape(y)
    if not shape:
        return pd.Series([y.item() if isinstance(y, np.ndarray) else y])
    if shape[1:] not in [(), (1,)]:
        raise ValueError(f"y must have one label for each row; got shape {shape}.")
    return pd.Series(y) if len(shape) == 1 else to_data_frame(y).iloc[:, 0]


class TrainingBuffer:
    """A contiguous segment of a stream, addressed by row indices from the stream's start.

    It holds the latest `size` labelled rows, `context` rows before them, and every later row,
    whose label is still to come.

    Args:
        size: The number of labelled rows to keep, or None for all.
        context: The number of earlier rows that a model needs to predict a row.

    Attributes:
        row_count: The number of rows received.
        label_count: The number of labels received, lost ones included.
    """

    def __init__(self, size: int | None, context: int) -> None:
        self.size = None if size is None else validate_integer("memory", size, 1)
        self.context = validate_integer("context", context, 0)
        self.row_count = 0
        self.label_count = 0
        self._rows = pd.DataFrame()
        self._has_column_names = False
        self._labels = pd.Series()
        self._predictions = pd.Series()

    def validate_rows(self, X: Any) -> pd.DataFrame:
        """Return `X` as a DataFrame, if it is a table with the columns of the earlier rows."""
        rows = to_data_frame(X)
        if not self.row_count:
            is_numbered = isinstance(rows.columns, pd.RangeIndex)
            self._has_column_names = isinstance(X, pd.DataFrame) or not is_numbered
        elif len(rows) and set(rows.columns) != set(self._rows.columns):
            raise ValueError(
                f"X has the columns {list(rows.columns)} at row {self.row_count}, "
                f"but the earlier rows have {list(self._rows.columns)}."
            )
        return rows

    def add_rows(self, rows: pd.DataFrame) -> None:
        """Append a copy of `rows`."""
        if pd.api.types.is_integer_dtype(rows.index):  # each batch may be numbered from 0
            rows = rows.set_axis(range(self.row_count, self.row_count + len(rows)))
        if len(rows):
            self._rows = concat_nonempty([self._rows, rows]).copy()
            self.row_count += len(rows)

    def add_predictions(self, predictions: pd.Series) -> None:
        """Append predictions, which are indexed by row."""
        self._predictions = concat_nonempty([self._predictions, predictions])

    def add_labels(self, labels: pd.Series) -> None:
        """Assign `labels` to the oldest rows that have none."""
        stop = self.label_count + len(labels)
        if stop > self.row_count:
            raise ValueError(
                f"y has {len(labels)} labels, but {self.row_count - self.label_count} rows wait "
                "for one. Call predict on the rows first."
            )
        labels = labels.set_axis(range(self.label_count, stop))
        self._labels = concat_nonempty([self._labels, labels])
        self.label_count = stop

    def get_rows(self, start: int, stop: int) -> Any:
        """Return rows `start` to `stop` and their context, as an array if they came as one."""
        offset = self.row_count - len(self._rows)
        rows = self._rows.iloc[max(start - self.context - offset, 0) : stop - offset]
        return rows if self._has_column_names else rows.to_numpy()

    def get_training_set(self) -> tuple[Any, pd.Series]:
        """Return the latest labelled rows. Those with a lost label stay only as context."""
        labels = self._labels.loc[self._first_training_row :]
        rows = self.get_rows(self._first_training_row, self.label_count)[-len(labels) :]
        if self.context:
            return rows, labels
        is_known = labels.notna().to_numpy()
        return rows[is_known], labels[is_known].infer_objects()

    def get_outcomes(self, start: int = 0, stop: float = np.inf) -> tuple[pd.Series, pd.Series]:
        """Return the labels and the predictions of the rows from `start` to `stop` with both."""
        index = self._labels.dropna().index.intersection(self._predictions.index)
        index = index[(index >= max(start, self._first_training_row)) & (index < stop)]
        return self._labels.loc[index].infer_objects(), self._predictions.loc[index]

    def drop_old_rows(self) -> None:
        """Drop what no later training or loss estimate can need."""
        first_row = self._first_training_row
        self._rows = self._rows.tail(self.row_count - first_row + self.context)
        self._labels = self._labels.loc[first_row:]
        self._predictions = self._predictions.loc[first_row:]

    @property
    def _first_training_row(self) -> int:
        return 0 if self.size is None else max(self.label_count - self.size, 0)
