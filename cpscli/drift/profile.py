"""The daily or weekly cycles of a stream's columns, which are subtracted before drift detection."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from cpscli.drift.cycles import DAY, HALF_HOURS_PER_DAY, MAX_SEARCH_DAYS, Cycle
from cpscli.drift.decomposition import estimate_cycle, estimate_noise_floor, has_cyclic_noise

MICROSECONDS_PER_DAY = 86_400_000_000
MAX_SLOTS_PER_DAY = 8640
MIN_SLOTS_PER_BIN = 4
MIN_NOISE_FRACTION = 0.01  # of the cycle's standard deviation; covers its estimation error
NOISE_TABLE_SIZE = 2**18


class ColumnProfile(NamedTuple):
    """One column's cycle.

    Attributes:
        days: The period: 1 or 7.
        origin: The start of the first slot.
        offsets: The offset from the mean level in each equal slot of the period.
        noise_floor: See `estimate_noise_floor`.
        is_continuous: Whether consecutive values normally differ. If so, a repeated value means
            that the sensor has frozen, and no longer follows the cycle.
    """

    days: int
    origin: np.datetime64 | np.timedelta64
    offsets: np.ndarray
    noise_floor: float = 0.0
    is_continuous: bool = False

    def get_offsets(self, times: np.ndarray) -> np.ndarray:
        slots = _compute_slots(times, self.origin, self.days, len(self.offsets))
        return self.offsets[slots % len(self.offsets)]


def fit_profile(
    values: np.ndarray, times: np.ndarray, cycle: Cycle, window: int
) -> tuple[ColumnProfile, bool]:
    """Estimate one column's profile from its first MAX_SEARCH_DAYS.

    Returns:
        The profile, and whether its residual can be monitored with `window`. If not, the column
        needs `cycle.window`, at which the detector ignores whatever remains of the cycle.
    """
    is_searched = (times >= times[0]) & (times < times[0] + MAX_SEARCH_DAYS * DAY)
    values = values[is_searched]
    times = times[is_searched]
    is_repeat = np.diff(values, prepend=np.nan) == 0
    is_continuous = bool(is_repeat.mean() < 0.5)
    if is_continuous:
        values = np.where(is_repeat, np.nan, values)

    intervals = np.diff(times) / DAY
    slots_per_day = round(np.clip(1 / np.median(intervals[intervals > 0]), 1, MAX_SLOTS_PER_DAY))
    period = cycle.days * slots_per_day
    origin = times[0] - np.timedelta64(MICROSECONDS_PER_DAY // slots_per_day // 2, "us")
    bin_count = min(cycle.days * HALF_HOURS_PER_DAY, max(period // MIN_SLOTS_PER_BIN, 1))
    slots = _compute_slots(times, origin, cycle.days, period)
    offsets = estimate_cycle(values, slots, period, bin_count)
    profile = ColumnProfile(cycle.days, origin, offsets, is_continuous=is_continuous)
    if cycle.window <= window:
        return profile, True

    residual = values - profile.get_offsets(times)
    min_noise = MIN_NOISE_FRACTION * float(offsets.std())
    if has_cyclic_noise(residual, slots / period, min_noise):
        return profile, False
    noise_floor = max(estimate_noise_floor(residual, cycle.rows, window), min_noise)
    return profile._replace(noise_floor=noise_floor), True


@dataclass
class CycleRemover:
    """Subtracts a profile from consecutive batches of one column."""

    profile: ColumnProfile
    last_value: float = np.nan
    last_residual: float = np.nan

    def subtract(self, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Return the residual. It is constant while a continuous column is frozen."""
        residual = values - self.profile.get_offsets(times)
        if self.profile.is_continuous and len(values):
            is_repeat = values == np.concatenate([[self.last_value], values[:-1]])
            sources = np.maximum.accumulate(np.arange(1, len(values) + 1) * ~is_repeat)
            residual = np.concatenate([[self.last_residual], residual])[sources]
            self.last_value = float(values[-1])
            self.last_residual = float(residual[-1])
        return residual

    def generate_noise(self, column: int, start: int, stop: int) -> np.ndarray:
        """Return the noise floor for rows `start` to `stop`. It does not depend on the batches."""
        column_shift = column * (NOISE_TABLE_SIZE // 251)
        noise = _get_noise_table().take(np.arange(start, stop) + column_shift, mode="wrap")
        return self.profile.noise_floor * noise


@cache
def _get_noise_table() -> np.ndarray:
    return np.random.default_rng(0).normal(size=NOISE_TABLE_SIZE)


def _compute_slots(
    times: np.ndarray, origin: np.datetime64 | np.timedelta64, days: int, period: int
) -> np.ndarray:
    elapsed = (times - origin).astype("timedelta64[us]", copy=False).view(np.int64)
    return elapsed // (days * MICROSECONDS_PER_DAY // period)
