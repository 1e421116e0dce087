"""Detect sentinels: numbers such as -9999 that a logger writes in place of a missing reading."""

import re

import numpy as np

from cpslib.datasets.table.cells import SAMPLE_SIZE
from cpslib.datasets.table.messages import logger

MAX_SENTINELS = 3  # at each end of a column's range
MIN_CONTINUOUS_LEVELS = 12  # distinct values; a column with fewer may hold set-points or codes
# Significant digits: all nines, or the limit of a 16-bit or 32-bit integer.
_FILL_DIGITS_PATTERN = re.compile(r"9{3,}|3276[78]|65535|214748|429497")


class SentinelFilter:
    """Replaces the sentinels of the column `name` by NaN, whole or batch by batch."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.sentinels: list[float] = []
        self.recent = np.empty(0)

    def mask_sentinels(self, values: np.ndarray, order: np.ndarray | slice = np.s_[:]) -> None:
        """Modify the next batch `values` in place. `order` makes each machine's rows adjacent."""
        context = np.append(self.recent, values[order]) if len(self.recent) else values[order]
        for sentinel in find_sentinels(context):
            if sentinel not in self.sentinels:
                self.sentinels.append(sentinel)
                message = "Took %.10g in %.60r as missing: it is far from all readings. %s"
                logger.warning(message, sentinel, self.name, "`keep_sentinels=True` keeps it.")
        if self.sentinels:
            values[np.isin(values, self.sentinels)] = np.nan
        self.recent = np.append(self.recent, values[-SAMPLE_SIZE:])[-SAMPLE_SIZE:]


def find_sentinels(values: np.ndarray) -> list[float]:
    """Find the extreme values of a column that are not measurements.

    A conventional fill value qualifies if it is well outside the range of the other values. Any
    other must repeat exactly, be three ranges away, and meet two of three conditions: the signal is
    otherwise continuous, the value occurs in isolated rows, and no reading is negative as it is.
    Zero is never a sentinel, because a machine that is switched off reads exactly zero.

    Args:
        values: The column, shape (n_rows,), with NaN for a missing value.

    Returns:
        The sentinels, in ascending order.
    """
    levels = np.unique(values)
    levels = levels[~np.isnan(levels)]
    extremes = sorted({*levels[:MAX_SENTINELS].tolist(), *levels[-MAX_SENTINELS:].tolist()})
    fill_values = list(filter(_is_fill_value, extremes))
    readings = np.delete(levels, levels.searchsorted(fill_values))
    if len(readings) < 2:  # no range to compare with: 0 and 32767 may be a switched output
        return [value for value in fill_values if value < 0]
    trim_count = min(MAX_SENTINELS, (len(readings) - 1) // 4)
    low, high = readings[[trim_count, -1 - trim_count]]
    sentinels = []
    for value in extremes:
        distance = max(low - value, value - high) / (high - low)
        has_wrong_sign = value < 0 <= low
        if value in fill_values:
            is_sentinel = distance > 0.5 or has_wrong_sign
        elif is_sentinel := value != 0 and distance > 3:
            rows = np.flatnonzero(values[~np.isnan(values)] == value)
            is_isolated = np.count_nonzero(np.diff(rows) == 1) < len(rows) / 3
            evidence = [len(readings) >= MIN_CONTINUOUS_LEVELS, is_isolated, has_wrong_sign]
            is_sentinel = len(rows) >= 3 and evidence.count(True) >= 2
        if is_sentinel:
            sentinels.append(value)
    return sentinels


def _is_fill_value(value: float) -> bool:
    digits = f"{abs(value):.5e}"[:7].replace(".", "").rstrip("0")
    is_huge_power_of_ten = digits == "1" and abs(value) >= 1e7
    return is_huge_power_of_ten or abs(value) > 99 and bool(_FILL_DIGITS_PATTERN.fullmatch(digits))
