"""The most recent rows of a stream."""

from dataclasses import dataclass

import numpy as np

MAX_SECONDS = 1e12  # larger numbers would overflow as microseconds
SECONDS_PER_DAY = 86_400


@dataclass
class RowBuffer:
    """Consecutive rows, addressed by their index in the stream.

    Attributes:
        values: Shape (n_rows, n_columns).
        times: Datetimes, timedeltas or plain numbers, or None.
        line_numbers: Each row's number among the user's data lines.
        start: The stream index of the first row.
    """

    values: np.ndarray
    times: np.ndarray | None
    line_numbers: np.ndarray
    start: int = 0

    @property
    def stop(self) -> int:
        return self.start + len(self.values)

    def get_calendar_times(self) -> np.ndarray | None:
        """Return the times as datetimes or timedeltas. Plain numbers are taken as seconds."""
        if self.times is None or self.times.dtype.kind != "f":
            return self.times
        return (1e6 * self.times.clip(-MAX_SECONDS, MAX_SECONDS)).astype("timedelta64[us]")

    def concatenate(self, rows: RowBuffer) -> RowBuffer:
        """Return this buffer followed by `rows`, which may have additional columns."""
        if not self.stop:
            return rows
        row_count, column_count = self.values.shape
        values = np.empty((row_count + len(rows.values), rows.values.shape[1]), order="F")
        values[:row_count, :column_count] = self.values
        values[:row_count, column_count:] = np.nan
        values[row_count:] = rows.values
        times = None if self.times is None else np.append(self.times, rows.times)  # type: ignore[arg-type]
        return RowBuffer(values, times, np.append(self.line_numbers, rows.line_numbers), self.start)

    def get_range(self, start: int, stop: int | None = None) -> RowBuffer:
        """Return the buffered rows with stream indices from `start` up to `stop`."""
        start = max(start, self.start)
        rows = slice(start - self.start, None if stop is None else max(stop - self.start, 0))
        times = None if self.times is None else self.times[rows]
        return RowBuffer(self.values[rows], times, self.line_numbers[rows], start)

    def get_timestamps(self, indices: list[int]) -> np.ndarray:
        """Return the times of the rows at these stream indices, or else their line numbers."""
        rows = np.maximum(np.array(indices, int) - self.start, 0)
        return self.line_numbers[rows] if self.times is None else self.times[rows]

    def find_earlier_row(self, index: int, days: int) -> int | None:
        """Return the index of the row `days` before the row at `index`, if it is buffered."""
        if self.times is None:
            return None
        lag = days * SECONDS_PER_DAY if self.times.dtype.kind == "f" else np.timedelta64(days, "D")
        earlier_time = self.get_timestamps([index])[0] - lag
        if earlier_time < self.times[0]:
            return None
        return self.start + int(self.times.searchsorted(earlier_time))
