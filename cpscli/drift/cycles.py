"""Detect which columns of a stream have a daily, weekly or other cycle."""

from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd

from cpscli.drift.windows import DEFAULT_WINDOW, IGNORED_CYCLE_WINDOWS

DAY = np.timedelta64(1, "D")
DAYS_PER_WEEK = 7
HALF_HOURS_PER_DAY = 48
MIN_CYCLE_COUNT = 2  # complete days or weeks needed to detect a daily or weekly cycle
MIN_ROWS_PER_CYCLE = 12
MAX_SEARCH_DAYS = 28  # calendar cycles are estimated from this initial part of a stream
MAX_SEARCH_ROWS = 20_000  # the same for other cycles, and for counters
SMOOTHING_HALF_HOURS = 6
MIN_CORRELATION_Z_SCORE = 3.3
# A non-calendar cycle with fewer repetitions or a longer period may be alternating concepts.
MIN_REPETITIONS = 12
MAX_PERIOD_ROWS = 12 * DEFAULT_WINDOW


class Cycle(NamedTuple):
    """A period in rows, its name in messages, and its length in days (0 if not calendar-based)."""

    rows: int
    name: str
    days: int = 0

    @property
    def window(self) -> int:
        """The shortest detector window at which this cycle is not drift."""
        return ceil(self.rows / IGNORED_CYCLE_WINDOWS)


def find_cycles(values: np.ndarray, times: np.ndarray | None) -> dict[int, Cycle]:
    """Return the longest cycle of each column that has one.

    Args:
        values: The stream's first rows, shape (n_rows, n_columns).
        times: Their datetimes or timedeltas. Without them, no calendar cycle is detected.
    """
    cycles = _find_spectral_cycles(values[:MAX_SEARCH_ROWS])
    if times is not None and len(times) > 1:
        cycles |= _find_calendar_cycles(values, times)
    return cycles


def may_repeat_daily(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return, per column, whether one to two days of rows are consistent with a daily cycle.

    Every half hour after the first day must resemble the same half hour of the first day. If there
    is exactly one day, its last half hour must resemble its first.
    """
    half_hours = (_compute_elapsed_days(times) * HALF_HOURS_PER_DAY).astype(int)
    if half_hours.max() < HALF_HOURS_PER_DAY - 1:
        return np.zeros(values.shape[1], dtype=bool)
    grouped = pd.DataFrame(values).groupby(half_hours)
    lag = min(HALF_HOURS_PER_DAY, half_hours.max())
    index = range(half_hours.max() + 1)
    means = grouped.mean().reindex(index)
    spreads = grouped.std(ddof=0).reindex(index)
    mismatch = means.diff(lag).abs() + spreads.diff(lag).abs()
    daily_range = means.max() - means.min() + spreads.max() - spreads.min()
    return (mismatch.max() < daily_range / 4).to_numpy()


def _find_calendar_cycles(values: np.ndarray, times: np.ndarray) -> dict[int, Cycle]:
    is_searched = (times >= times[0]) & (times < times[0] + MAX_SEARCH_DAYS * DAY)
    if is_searched.sum() < 2:
        return {}
    values = values[is_searched]
    days = _compute_elapsed_days(times[is_searched])
    half_hours = (days * HALF_HOURS_PER_DAY).astype(int)
    day_count = (half_hours.max() + 1) / HALF_HOURS_PER_DAY
    if day_count < MIN_CYCLE_COUNT:
        return {}

    column_count = values.shape[1]
    noise = abs(np.diff(values, axis=0, prepend=np.nan))
    features = np.hstack([values, noise])  # a cycle may be in the level or in the noise
    daily_row_counts = np.bincount(days.astype(int))[: int(day_count)]
    cycles = {}

    daily = Cycle(int(np.median(daily_row_counts[daily_row_counts > 0])), "the daily cycle", 1)
    if daily.rows >= MIN_ROWS_PER_CYCLE:
        means = _compute_bin_means(features, half_hours)
        sample_size = HALF_HOURS_PER_DAY / SMOOTHING_HALF_HOURS * (day_count - 1)
        # A stop can mask a smooth cycle, but a shift pattern consists of nothing but steps.
        for levels in (means, _remove_steps(means)):
            smoothed = levels.rolling(SMOOTHING_HALF_HOURS, min_periods=1).mean()
            changes = smoothed.diff(SMOOTHING_HALF_HOURS)
            for feature in _find_periodic_columns(changes, HALF_HOURS_PER_DAY, sample_size):
                cycles[feature % column_count] = daily

    weekly_rows = round(DAYS_PER_WEEK * daily_row_counts.mean())
    if weekly_rows > DEFAULT_WINDOW and day_count >= DAYS_PER_WEEK * MIN_CYCLE_COUNT:
        weekly = Cycle(weekly_rows, "the weekly cycle", DAYS_PER_WEEK)
        changes = _compute_bin_means(features, days.astype(int))[: int(day_count)].diff()
        sample_size = (day_count - DAYS_PER_WEEK) / 2
        for feature in _find_periodic_columns(changes, DAYS_PER_WEEK, sample_size):
            cycles[feature % column_count] = weekly
    return cycles


def _compute_elapsed_days(times: np.ndarray) -> np.ndarray:
    """Return the days from the first row to the middle of each row's sampling interval."""
    days = np.maximum((times - times[0]) / DAY, 0)
    return days + abs(np.median(np.diff(days[:MAX_SEARCH_ROWS]))) / 2


def _remove_steps(levels: pd.DataFrame) -> pd.DataFrame:
    """Clip unusually large differences between consecutive levels."""
    differences = levels.ffill().diff().where(levels.notna())
    limit = 2 * differences.abs().quantile(0.8)
    return differences.clip(-limit, limit, axis=1).cumsum()


def _find_periodic_columns(changes: pd.DataFrame, period: int, sample_size: float) -> list[int]:
    """Return the columns whose `changes` correlate significantly with those one `period` earlier.

    Changes are used in place of levels, so that a ramp or a step neither creates nor hides a cycle.
    """
    limit = changes.abs().quantile(0.9)
    changes = changes.clip(-limit, limit.where(limit > 0), axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        correlations = changes.corrwith(changes.shift(period))
    threshold = np.tanh(MIN_CORRELATION_Z_SCORE / np.sqrt(sample_size))
    return np.flatnonzero(correlations > threshold).tolist()


def _find_spectral_cycles(values: np.ndarray) -> dict[int, Cycle]:
    """Return the periods that hold a third of their column's variance."""
    min_period = IGNORED_CYCLE_WINDOWS * DEFAULT_WINDOW
    if len(values) < MIN_REPETITIONS * min_period:
        return {}
    means = _compute_bin_means(values, np.arange(len(values)) // (DEFAULT_WINDOW // 2))
    power = np.abs(np.fft.rfft((means - means.mean()).fillna(0), axis=0)) ** 2
    cycles = {}
    for column, repetitions in enumerate(power.argmax(axis=0).tolist()):
        peak_power = power[repetitions - 1 : repetitions + 2, column].sum()
        if repetitions >= MIN_REPETITIONS and peak_power > power[:, column].sum() / 3:
            period = round(len(values) / repetitions)
            if min_period < period <= MAX_PERIOD_ROWS:
                cycles[column] = Cycle(period, f"a cycle of about {period} rows")
    return cycles


def _compute_bin_means(values: np.ndarray, bins: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values).groupby(bins).mean().reindex(range(bins.max() + 1))
