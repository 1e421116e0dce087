"""Sort a table's rows by time, and handle missing, repeated and irregular times."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cpslib.datasets.table.cells import format_count
from cpslib.datasets.table.container import Table
from cpslib.datasets.table.messages import logger
from cpslib.datasets.table.timestamps import format_duration, format_timestamps

LONG_GAP_INTERVALS = 20  # sampling intervals
CLOCK_RESET_MICROSECONDS = 365 * 86_400e6  # a larger backward jump means that the date was lost


def sort_rows(table: Table, sort: bool | None = None) -> Table:
    """Order rows by group and then by time, and apply `clean_times`.

    Args:
        table: Rows in file order.
        sort: Whether to sort by time. None sorts unless the clock appears to have been reset.

    Returns:
        The ordered table.
    """
    if table.times is not None and sort is not False and is_newest_first(table):
        logger.info("The newest row came first, so the rows were reversed.")
        table = replace(table, file_positions=-table.file_positions).take(slice(None, None, -1))
    if table.groups is not None:
        table = table.take(np.argsort(table.groups.codes, kind="stable"))
    if table.times is None:
        return table
    table = _fill_missing_times(table)
    if backward_count := int((table.time_deltas < 0).sum()):
        groups = () if table.groups is None else (table.groups.codes,)
        ordered = table.take(np.lexsort((table.times, *groups)))  # type: ignore[arg-type]
        if sort or sort is None and _should_sort(table, ordered):
            times = format_count(backward_count, "time")
            logger.info("The time went back %s, so rows were sorted.", times)
            table = ordered
    return clean_times(table)


def clean_times(table: Table) -> Table:
    """Return `table` with missing times filled and duplicate rows dropped. Log resets and gaps."""
    table = _drop_duplicates(_fill_missing_times(table))
    if (table.time_deltas < 0).any():
        logger.warning("The time goes back, as after a reset. The rows stay in their order.")
    if table.times is not None and len(rows := find_rows_after_gaps(table)):
        gaps = table.times[rows] - table.times[rows - 1]
        logger.info(
            "Found %s in time. The longest lasts %s, up to %s.",
            format_count(len(rows), "long gap"),
            format_duration(gaps.max()),
            format_timestamps(table.times[rows[[gaps.argmax()]]])[0],
        )
    return table


def is_newest_first(table: Table) -> bool:
    """Return whether the times of `table` mostly decrease."""
    deltas = (table if table.groups is None else replace(table, groups=None)).time_deltas
    return bool((deltas < 0).sum() > 4 * (deltas > 0).sum())


def find_rows_after_gaps(table: Table) -> np.ndarray:
    """Return the indices of the rows of `table` that follow a long gap.

    Gaps before more than 1% of the rows are the sampling pattern, and none is returned.
    """
    if table.times is None:
        return np.array([], dtype=int)
    rows = np.flatnonzero(table.time_deltas > LONG_GAP_INTERVALS * compute_median_delta(table))
    return rows + 1 if len(rows) <= 1 + len(table) / 100 else rows[:0]


def compute_median_delta(table: Table) -> float:
    """Return the median positive element of `table.time_deltas`, or NaN if there is none."""
    deltas = table.time_deltas
    sample = deltas[:: 1 + len(table) // 10_000]
    positive = sample[sample > 0] if (sample > 0).any() else deltas[deltas > 0]
    return float(np.median(positive)) if len(positive) else np.nan


def _should_sort(table: Table, ordered: Table) -> bool:
    """Return True if the rows are misplaced, and False if the clock was reset."""
    backward = np.flatnonzero(table.time_deltas < 0)
    ordered = ordered.take(~_find_duplicates(ordered))
    deltas = ordered.time_deltas
    is_junction = (np.diff(ordered.file_positions) < 0) & (deltas >= 0)
    if is_junction.sum() > 2 * len(backward):  # sorting would interleave overlapping runs
        return False
    gaps = deltas[is_junction & (deltas > LONG_GAP_INTERVALS * compute_median_delta(ordered))]
    if not len(gaps) or len(backward) > len(table) / 10:  # contiguous blocks, or shuffled rows
        return True
    assert table.times is not None
    if table.times.dtype.kind == "M" and gaps.max() > CLOCK_RESET_MICROSECONDS:
        return False
    if table.labels is not None:  # the order of segments does not affect training
        return True
    before, after = format_timestamps(table.times[backward[0] : backward[0] + 2])
    raise ValueError(
        f"The time goes back from {before} to {after}. If the rows are out of order, give "
        "`sort=True`. If the clock was set back, give `sort=False`."
    )


def _fill_missing_times(table: Table) -> Table:
    if not (is_missing := pd.isna(table.times)).any():
        return table
    rows = format_count(is_missing.sum(), "row")
    logger.warning("%s had no time, and took the row before's.", rows)
    return replace(table, times=pd.Series(table.times).ffill().bfill().to_numpy())


def _find_duplicates(table: Table) -> np.ndarray:
    """Return a mask of the rows whose time, values and label equal the previous row's."""
    is_duplicate = np.zeros(len(table), dtype=bool)
    rows = np.flatnonzero(table.time_deltas == 0) + 1
    current = table.values[rows]
    previous = table.values[rows - 1]
    is_duplicate[rows] = ((current == previous) | np.isnan(current) & np.isnan(previous)).all(
        axis=1
    )
    if table.labels is not None:
        is_duplicate[rows] &= table.labels.codes[rows] == table.labels.codes[rows - 1]
    return is_duplicate


def _drop_duplicates(table: Table) -> Table:
    if not (repeat_count := int((table.time_deltas == 0).sum())):
        return table
    is_duplicate = _find_duplicates(table)
    # Many repeated times indicate a coarse clock, under which equal rows are separate readings.
    is_duplicate &= repeat_count - is_duplicate.sum() <= len(table) / 20
    if dropped := int(is_duplicate.sum()):
        logger.warning(
            "Dropped %s with a repeated time and readings.", format_count(dropped, "row")
        )
    if kept := repeat_count - dropped:
        logger.info("Kept %s with a repeated time and other readings.", format_count(kept, "row"))
    return table.take(~is_duplicate) if dropped else table
