"""Recognise rows that a saved stream has already processed, so that files may overlap."""

from dataclasses import dataclass, field, replace

import numpy as np

from cpscli.drift.cycles import DAY
from cpscli.drift.row_buffer import RowBuffer
from cpslib.datasets.table.ordering import LONG_GAP_INTERVALS
from cpslib.datasets.table.timestamps import format_timestamps

INITIAL_ROW_COUNT = 100  # rows that are kept to recognise the start of the stream
MAX_TIME_RANGES = 1000
MIN_COMPARED_VALUES = 10  # per column
MIN_MATCH_FRACTION = 0.75
ROUNDING_TOLERANCE = 0.25  # of the mean difference between rows; another export may round values


class TimeRewoundError(ValueError):
    """New rows have times that are not after the end of the saved stream."""


@dataclass
class ProcessedTimeRanges:
    """The time ranges that a stream has covered, each an array of its first and last time."""

    ranges: list[np.ndarray] = field(default_factory=list)
    initial_rows: RowBuffer | None = None

    def add_rows(self, rows: RowBuffer, buffer: RowBuffer) -> None:
        """Record the times of `rows`, with which `buffer` ends."""
        if rows.times is None or buffer.times is None:
            return
        self.initial_rows = self.initial_rows or rows.get_range(0, INITIAL_ROW_COUNT)
        zero = rows.times[0] - rows.times[0]
        intervals = np.diff(buffer.times[-INITIAL_ROW_COUNT:])
        intervals = intervals[intervals > zero]
        max_gap = LONG_GAP_INTERVALS * np.median(intervals) if len(intervals) else zero
        deltas = np.diff(rows.times)
        for times in np.split(rows.times, np.flatnonzero((deltas < zero) | (deltas > max_gap)) + 1):
            adjacent = [each for each in self.ranges if each[0] <= times[0] <= each[1] + max_gap]
            if adjacent:
                adjacent[-1][1] = times[-1]
            else:
                self.ranges.append(times[[0, -1]])
            if len(self.ranges) > MAX_TIME_RANGES:
                self.ranges[:2] = [np.sort(np.concatenate(self.ranges[:2]))[[0, -1]]]

    def rewind(self, time: np.generic) -> None:
        """Forget the ranges that start at or after `time`."""
        self.ranges = [each for each in self.ranges if each[0] < time]
        self.initial_rows = None

    def infer_day_offset(self, rows: RowBuffer, buffer: RowBuffer) -> np.timedelta64:
        """Return the offset for times of day without a date.

        It selects the buffered day that has the same values as `rows`, or else the next day.
        """
        assert rows.times is not None and buffer.times is not None
        next_day = (buffer.times[-1] - rows.times[0]) // DAY + 1
        for day in range(-(rows.times[0] // DAY), next_day):
            if self._match_rows(replace(rows, times=rows.times + day * DAY), buffer):
                return day * DAY
        return next_day * DAY

    def count_processed_rows(self, rows: RowBuffer, buffer: RowBuffer) -> int:
        """Return the number of leading `rows` that are not new.

        Raises:
            TimeRewoundError: If they precede the stream's end but differ from the processed rows.
        """
        if rows.times is None or buffer.times is None:
            return 0
        times = rows.times
        is_processed = np.zeros(len(times), dtype=bool)
        for first_time, last_time in self.ranges:
            is_processed |= (first_time <= times) & (times <= last_time)
        # A coarse timestamp may continue in the next file, so there the values decide.
        last_values = buffer.values[buffer.times == buffer.times[-1]]
        if len(last_values) > 1:
            for row in np.flatnonzero(times == buffer.times[-1]):
                values = rows.values[row, : last_values.shape[1]]
                is_processed[row] = np.isclose(last_values, values, equal_nan=True).all(1).any()

        end_time = np.sort(buffer.times[-3:])[-2:][0]  # the median ignores one wrong timestamp
        old_count = int(np.append(is_processed | (times < end_time), False).argmin())
        late_rows = np.flatnonzero(~is_processed[:old_count])
        first_time = times[late_rows[0] if len(late_rows) else 0]
        start, end = format_timestamps(np.array([first_time, buffer.times[-1]]))
        if len(late_rows) > min(INITIAL_ROW_COUNT, old_count / 2):
            raise TimeRewoundError(
                f"The state ends at {end}, and it has not had these rows from {start}."
            )
        if self._match_rows(rows.get_range(0, old_count), buffer) is False:
            raise TimeRewoundError(
                f"The state ends at {end}, and had other readings from {start} on."
            )
        return old_count

    def _match_rows(self, rows: RowBuffer, buffer: RowBuffer) -> bool | None:
        """Return whether `rows` equal the stored rows of the same times; None if too few are."""
        results = (_compare_values(rows, each) for each in (buffer, self.initial_rows) if each)
        return next((result for result in results if result is not None), None)


def _compare_values(rows: RowBuffer, stored: RowBuffer) -> bool | None:
    """Dates are trusted, so half of the columns may differ. Times without dates may restart."""
    assert rows.times is not None and stored.times is not None
    has_dates = stored.times.dtype.kind == "M"
    _, new_rows, old_rows = np.intersect1d(rows.times, stored.times, return_indices=True)
    overlaps = (stored.times.min() <= rows.times) & (rows.times <= stored.times.max())
    if not has_dates and len(new_rows) < len(np.unique(rows.times[overlaps])) / 2:
        return False

    old = stored.values[old_rows]
    new = rows.values[new_rows, : old.shape[1]]
    previous = stored.values[old_rows - 1]
    # A value that only repeats the previous one would match by chance.
    is_informative = (old != previous) & ~np.isnan(old) & ~np.isnan(new)
    counts = is_informative.sum(axis=0)
    is_compared = counts > (MIN_COMPARED_VALUES if has_dates else 0)
    if not is_compared.any():
        return None
    differences = np.where(is_informative, np.nan_to_num(abs(old - previous)), 0)
    tolerance = ROUNDING_TOLERANCE * differences.sum(axis=0) / np.maximum(counts, 1)
    is_close = np.isclose(new, old, rtol=1e-4, atol=tolerance if has_dates else 0)
    matches = ((is_informative & is_close).sum(axis=0) > MIN_MATCH_FRACTION * counts)[is_compared]
    return bool(matches.mean() >= 0.5 if has_dates else matches.all())
