"""A table's sampling interval, and its segments: runs of rows without a break in time."""

import numpy as np

from cpslib.datasets.table.container import Table
from cpslib.datasets.table.ordering import compute_median_delta, find_rows_after_gaps


def compute_sampling_interval(table: Table) -> np.timedelta64 | float | None:
    """Return the typical time between the rows of `table`, or None if its time never advances."""
    if table.times is None or np.isnan(delta := compute_median_delta(table)):
        return None
    # With a coarse clock, several rows share each timestamp.
    deltas = table.time_deltas
    interval = delta * np.count_nonzero(deltas > 0) / np.count_nonzero(deltas >= 0)
    if table.times.dtype.kind in "mM":
        return np.timedelta64(round(interval), "us")
    return float(interval)


def find_segment_starts(table: Table) -> np.ndarray:
    """Return the rows of `table` that start a group or a file, or follow a gap or a clock reset."""
    resets = () if table.times is None else np.flatnonzero(table.time_deltas < 0) + 1
    return np.unique([0, *table.boundaries, *find_rows_after_gaps(table), *resets])


def reject_concurrent_segments(table: Table) -> None:
    """Raise ValueError if `table` covers the same dates repeatedly, as concatenated machines do."""
    if table.times is None or table.times.dtype.kind != "M" or table.groups is not None:
        return
    duration = np.ptp(table.times) / np.timedelta64(1, "us")
    if table.time_deltas[table.time_deltas > 0].sum() > 1.5 * duration:
        raise ValueError(
            "The rows cover the same dates more than once, as if from several machines. Name a "
            "column that tells them apart in `group`, or split the file. If they are of one "
            "machine whose clock was set back, give `sort=False`."
        )
