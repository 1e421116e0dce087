"""Input validation: integer parameters, and the conversion of rows to a float array."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
ColumnNames = tuple[Hashable, ...]

NUMERIC_KINDS = "biuf"
CHUNK_CELLS = 2**17  # a batch is processed in chunks of this size, which fit in the CPU cache
MAX_LISTED_COLUMNS = 6  # in one error message


def validate_integer(name: str, value: Any, minimum: int, maximum: float = math.inf) -> int:
    """Check that a parameter is an integer within bounds.

    Args:
        name: The parameter's name, for the error message.
        value: The value to check. A bool is not an integer here.
        minimum: The smallest valid value.
        maximum: The largest valid value.

    Returns:
        `value` as a Python int.

    Raises:
        ValueError: If `value` is not an integer from `minimum` to `maximum`.
    """
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < minimum:
        raise ValueError(f"{name} must be an integer >= {minimum}; got {value!r}.")
    if value > maximum:
        raise ValueError(f"{name} must be at most {maximum:,}; got {value:,}.")
    return int(value)


def is_polars(table: Any) -> bool:
    """Return whether `table` is a polars DataFrame, without importing polars."""
    return hasattr(type(table), "collect_schema") and hasattr(table, "columns")


def convert_rows(
    rows: Any, columns: ColumnNames | None = None, first_row: int = 0
) -> tuple[FloatArray, ColumnNames | None]:
    """Convert rows in any common form to a float array.

    Args:
        rows: An array, a pandas or polars DataFrame, or an iterable of dicts or sequences.
            A flat sequence of numbers is one column.
        columns: The expected columns. Named rows are reordered to match them. With None, the
            first row defines them: by its names, or else by the indices 0, 1, 2, ...
        first_row: The index of the first row in the whole stream, for error messages.

    Returns:
        The values, shape (n_rows, n_columns), with NaN for None and `pandas.NA`, and the
        columns. The array may share memory with `rows`. Without rows, `columns` is unchanged.

    Raises:
        ValueError: If a value is infinite or not a number, or if the columns differ from
            `columns`. The message names the row and the column.
    """
    if hasattr(rows, "columns"):
        table = _get_frame_values(rows)
        names = tuple(rows.columns)
    elif hasattr(rows, "__array__") and np.ndim(rows) > 0:
        table = _get_array_values(rows)
        names = None
    elif isinstance(rows, Iterable) and not isinstance(rows, str | bytes | Mapping):
        return _convert_iterable(rows, columns, first_row)
    else:
        raise ValueError(
            f"row {first_row}: expected a table or a sequence of rows; got {rows!r:.60}"
        )

    if len(table) == 0:
        return np.empty((0, 0)), columns
    if table.ndim == 1 and table.dtype == object:
        return _convert_iterable(table, columns, first_row)
    if table.ndim == 1:
        table = table[:, None]
    if table.ndim > 2:
        raise ValueError(f"row {first_row}: expected 1 or 2 dimensions; got shape {table.shape}")
    columns, order = _match_columns(names, table.shape[1], columns, first_row)
    return _convert_array(table if order is None else table[:, order], columns, first_row), columns


def _get_frame_values(frame: Any) -> NDArray[Any]:
    if is_polars(frame) and any(dtype.is_temporal() for dtype in frame.dtypes):
        return np.array(frame.rows(), dtype=object)  # np.asarray would cast the dates to numbers
    table = np.asarray(frame)
    if table.dtype.kind not in NUMERIC_KINDS and all(
        getattr(dtype, "kind", "O") in NUMERIC_KINDS for dtype in frame.dtypes
    ):
        return np.asarray(frame.to_numpy(dtype=float, na_value=np.nan))  # mixed or nullable dtypes
    return table


def _get_array_values(array: Any) -> NDArray[Any]:
    if isinstance(array, np.ma.MaskedArray) and array.dtype.kind in NUMERIC_KINDS:
        return np.asarray(np.ma.filled(array.astype(float), np.nan))
    return np.asarray(array)


def _convert_iterable(
    rows: Iterable[Any], columns: ColumnNames | None, first_row: int
) -> tuple[FloatArray, ColumnNames | None]:
    table = []
    for row_index, row in enumerate(rows, first_row):
        names, values = _split_row(row)
        columns, order = _match_columns(names, len(values), columns, row_index)
        if order is not None:
            values = [values[index] for index in order]
        table.append(_convert_row(values, columns, row_index))
    return np.array(table, dtype=float), columns


def _split_row(row: Any) -> tuple[ColumnNames | None, Sequence[Any]]:
    """Return a row's column names (None if it has none) and its values."""
    if hasattr(row, "items"):
        return tuple(row.keys()), [value for _, value in row.items()]
    if isinstance(row, np.ndarray):
        return None, list(np.atleast_1d(_get_array_values(row)))
    if isinstance(row, Iterable) and not isinstance(row, str | bytes):
        return None, list(row)
    return None, [row]


def _match_columns(
    names: ColumnNames | None, column_count: int, columns: ColumnNames | None, row_index: int
) -> tuple[ColumnNames, list[int] | None]:
    """Return the expected columns and the index of each in this row (None if in the same order)."""
    if names is not None and names != columns and len(set(names)) < column_count:
        duplicate = Counter(names).most_common(1)[0][0]
        raise ValueError(f"row {row_index}, column {duplicate!r}: duplicate name")
    if columns is None:
        if column_count == 0:
            raise ValueError(f"row {row_index} has no columns")
        return names or tuple(range(column_count)), None
    if names is None:
        if column_count == len(columns):
            return columns, None
        is_short = column_count < len(columns)
        problem = f"{columns[column_count]!r}: absent" if is_short else f"{len(columns)}: new"
        raise ValueError(
            f"row {row_index}, column {problem}; "
            f"expected {len(columns)} columns, got {column_count}"
        )
    if names == columns:
        return columns, None
    indices = {name: index for index, name in enumerate(names)}
    expected = set(columns)
    problems = [f"column {name!r}: absent" for name in columns if name not in indices]
    problems += [f"column {name!r}: new" for name in names if name not in expected]
    if problems:
        raise ValueError(
            f"row {row_index}, {', '.join(problems[:MAX_LISTED_COLUMNS])}; the columns must not "
            "change (give a missing value as None or NaN)"
        )
    return columns, [indices[name] for name in columns]


def _convert_array(table: NDArray[Any], columns: ColumnNames, first_row: int) -> FloatArray:
    if table.dtype.kind not in NUMERIC_KINDS:
        rows = enumerate(table, first_row)
        return np.array([_convert_row(row, columns, row_index) for row_index, row in rows])
    values = table.astype(float, copy=False)
    chunk_length = 1 + CHUNK_CELLS // len(columns)
    for start in range(0, len(values), chunk_length):
        if (is_infinite := np.isinf(values[start : start + chunk_length])).any():
            row_index = start + int(is_infinite.any(axis=1).argmax())
            _convert_row(values[row_index], columns, first_row + row_index)  # raises ValueError
    return values


def _convert_row(values: Iterable[Any], columns: ColumnNames, row_index: int) -> list[float]:
    return [
        value
        if type(value) is float and math.isfinite(value)
        else _convert_value(value, row_index, column)
        for value, column in zip(values, columns, strict=True)
    ]


def _convert_value(value: Any, row_index: int, column: Hashable) -> float:
    if value is None or type(value).__name__ == "NAType":  # pandas.NA, without importing pandas
        return math.nan
    if not isinstance(value, Real | Decimal | np.bool_) or isinstance(value, np.timedelta64):
        shown = f"the text {str(value)!r:.60}" if isinstance(value, str) else f"{value!r:.60}"
        raise ValueError(f"row {row_index}, column {column!r}: {shown} is not a number")
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if math.isinf(number):
        raise ValueError(f"row {row_index}, column {column!r}: the value is infinite")
    return number
