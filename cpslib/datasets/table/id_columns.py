"""Detect the rows of several machines in one table, and find the column that identifies them."""

import re

import numpy as np
import pandas as pd

from cpslib.datasets.table.cells import STRING_DTYPE, TIME_NAME_PATTERN, normalize_name, strip_cells
from cpslib.datasets.table.container import Table
from cpslib.datasets.table.numbers import is_numeric_column
from cpslib.datasets.table.timestamps import CALENDAR_FIELDS

ID_SUFFIX = r"[ _-]?(id|no\.?|nr|name|number)?"
INSPECTED_ROW_COUNT = 2000  # at the start, the middle and the end of a table
MIN_REGULARITY = 0.75  # the fraction of equal sampling intervals in one machine's rows
MAX_UNIDENTIFIED_MACHINES = 12  # more rows per timestamp indicate a coarse clock
_MACHINE_NAME_PATTERN = re.compile(
    rf"(machine|unit|device|asset|engine|well|turbine|station){ID_SUFFIX}"
)
_ID_WORDS = "pump|motor|fan|compressor|site|node|sensor|tag|line|serial|source|src|addr(ess)?"
_ID_NAME_PATTERN = re.compile(rf"({_ID_WORDS}){ID_SUFFIX}|(.*[ _-])?(id|no|nr)")


def find_id_column(cells: pd.DataFrame, keys: pd.DataFrame) -> str | None:
    """Find the column that identifies each row's machine or tag.

    Args:
        cells: The candidate columns.
        keys: For the same rows, the columns "time" and "group", where the table has them.

    Returns:
        The column's name, or None if the rows appear to have one source.
    """
    candidates = [name for name in cells if _may_hold_ids(cells[name].head(INSPECTED_ROW_COUNT))]
    if not candidates:
        return None
    times = keys["time"].to_numpy() if "time" in keys else np.arange(len(cells))
    order = np.argsort(times, kind="stable")[: np.count_nonzero(~pd.isna(times))]
    earliest = order[:INSPECTED_ROW_COUNT]
    if keys.shape[1] and keys.iloc[earliest].duplicated().mean() > 0.3:
        for name in candidates:
            if _is_unique_per_time(cells[name].iloc[earliest], keys.iloc[earliest]):
                return name
    for name in candidates:
        if _MACHINE_NAME_PATTERN.fullmatch(normalize_name(name)) and _has_several_ids(cells[name]):
            return name
    for rows in _select_windows(order):
        # Slicing first is faster, because Arrow's take concatenates all of a column's chunks.
        window = cells.iloc[rows.min() : rows.max() + 1].iloc[rows - rows.min()]
        scores = {name: _score_id_column(window, name, times[rows]) for name in candidates}
        if any(scores.values()):
            return max(scores, key=scores.__getitem__)
    return None


def format_group_error(column: str) -> str:
    """Return the message for a table whose machines are identified by `column`."""
    return (
        f"The rows are of several machines, which the column {column!r} tells apart. Give "
        f"`group={column!r}`, or `ignore={[column]!r}` if they are of one."
    )


def count_interleaved_machines(table: Table) -> int:
    """Return how many machines share each timestamp of `table`, judging by its values alone.

    A coarse clock also gives several rows per timestamp. The rows are of different machines if
    they differ from each other much more than from their counterparts at the next timestamp.
    """
    if table.groups is not None:
        table = table.take(table.groups.codes == table.groups.codes[:1])
    if table.times is None or len(table) < 50:
        return 1
    for rows in _select_windows(np.flatnonzero(~pd.isna(table.times))):
        deltas = abs(np.diff(table.times[rows]).astype(float))
        bursts = np.append(0, deltas > np.quantile(deltas, 0.95) / 4).cumsum()
        sizes = np.bincount(bursts)
        size = int(np.bincount(sizes).argmax())
        is_complete = sizes == size
        if 1 < size <= MAX_UNIDENTIFIED_MACHINES and is_complete.sum() >= max(25, len(sizes) / 2):
            values = pd.DataFrame(table.values[rows[is_complete[bursts]]])
            values = values.loc[:, values.nunique() >= 10]
            ranked = np.sort(values.to_numpy().reshape(is_complete.sum(), size, -1), axis=1)
            variation = pd.DataFrame(ranked.reshape(values.shape), columns=values.columns).diff(
                size
            )
            # Sorting alone reduces the variation of white noise, by less than this factor.
            if (values.diff().abs().mean() > (1 + size / 2) * variation.abs().mean()).any():
                return size
    return 1


def _select_windows(order: np.ndarray) -> list[np.ndarray]:
    """Return the first, middle and last INSPECTED_ROW_COUNT of the row indices in `order`."""
    last_start = max(len(order) - INSPECTED_ROW_COUNT, 0)
    starts = sorted({0, last_start // 2, last_start})
    return [order[start : start + INSPECTED_ROW_COUNT] for start in starts if len(order) > 1]


def _may_hold_ids(cells: pd.Series) -> bool:
    key = normalize_name(cells.name)
    if key in CALENDAR_FIELDS or TIME_NAME_PATTERN.fullmatch(key):
        return False
    return cells.dtype == STRING_DTYPE or not (cells != cells.round()).any()


def _has_several_ids(cells: pd.Series) -> bool:
    """Only 0 and 1 do not count, because they may mean that one machine is off or on."""
    ids = set(strip_cells(cells.drop_duplicates()).dropna().str.removesuffix(".0"))
    return 1 < len(ids) < len(cells) / 5 and ids != {"0", "1"}


def _is_unique_per_time(cells: pd.Series, keys: pd.DataFrame) -> bool:
    """Return whether each time has one row for each distinct value of `cells`."""
    max_rows_per_time = keys.value_counts().max()
    return (
        cells.nunique() < 2 * max_rows_per_time and keys.assign(id=cells).duplicated().mean() < 0.05
    )


def _score_id_column(window: pd.DataFrame, name: str, times: np.ndarray) -> int:
    """Rate the evidence that a column's values are interleaved IDs, from 0 (none) to 3."""
    codes, ids = pd.factorize(window[name], use_na_sentinel=False)
    if not len(codes) > 5 * len(ids) > 5 or (np.diff(codes) != 0).mean() <= 0.3:
        return 0
    if _ID_NAME_PATTERN.fullmatch(normalize_name(name)):
        return 3
    regularity = _compute_regularity(np.unique(times), 0)
    if regularity < MIN_REGULARITY < _compute_regularity(times, codes) > regularity + 0.15:
        return 2
    # One signal may explain another. Unlike an ID, it is neither cyclic nor evenly distributed.
    transitions = pd.Series(codes[1:]).groupby(codes[:-1]).value_counts()
    is_cyclic = transitions.groupby(level=0).max().sum() > 0.8 * len(codes)
    is_uniform = np.bincount(codes).min() > 0.2 * len(codes) / len(ids)
    is_plausible = is_cyclic or is_uniform and regularity < MIN_REGULARITY
    if not is_plausible and is_numeric_column(window[name]):
        return 0
    return int(_explains_variation(window.drop(columns=name), codes))


def _compute_regularity(times: np.ndarray, codes: np.ndarray | int) -> float:
    """Return the fraction of intervals, within each code, that are within 20% of its median."""
    groups = np.broadcast_to(codes, len(times))
    deltas = pd.Series(times.astype(float)).groupby(groups).diff()
    ratios = deltas / deltas.groupby(groups).transform("median")
    return float(ratios[deltas.notna()].between(0.8, 1.2).mean())


def _explains_variation(cells: pd.DataFrame, codes: np.ndarray) -> bool:
    """Return whether some signal varies much less between rows that have the same code."""
    text = cells.astype(STRING_DTYPE).apply(lambda column: column.str.replace(",", "."))
    values = text.apply(pd.to_numeric, errors="coerce").astype(float)
    within_codes = values.groupby(codes).diff().abs().mean()
    changes = values.diff().abs()
    return bool(((within_codes < changes.mean() / 2) & ((changes > 0).mean() > 0.3)).any())
