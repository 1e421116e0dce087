"""Robust estimates of one column's cycle, and of how much the cycle varies between repetitions.

STL assumes a smooth trend, so it spreads a step over the seasonal component, and it needs a series
without gaps. Here the trend is a running median, which preserves steps and ramps.
"""

import numpy as np
import pandas as pd

MAD_TO_STANDARD_DEVIATION = 1.4826
OUTLIER_Z_SCORE = 4
REFINEMENT_COUNT = 3
MIN_SMOOTHING_SLOTS = 5
MIN_TREND_WINDOWS = 12
VARIATION_WINDOWS = 4  # the longest span that the tracker tests for a difference
NOISE_FLOOR_FACTOR = 2  # the noise of a window's mean, as a multiple of the slow variation
NOISE_BINS_PER_CYCLE = 8
MAX_NOISE_RATIO = 1.5  # between the noisiest and the quietest part of a cycle


def estimate_cycle(
    values: np.ndarray, slots: np.ndarray, period: int, bin_count: int
) -> np.ndarray:
    """Estimate the additive cycle of one column, unaffected by steps, ramps and temporary changes.

    Args:
        values: The column, shape (n_rows,), with NaN for missing values.
        slots: Each row's time slot, counted from the start of the first cycle, shape (n_rows,).
        period: Slots per cycle.
        bin_count: Coarse bins per cycle. A level change must stand out in the mean of one bin.

    Returns:
        The offset of each slot from the mean level, shape (period,).
    """
    cycle_count = slots.max() // period + 1
    series = _compute_means(values, slots, cycle_count * period)
    bins = np.arange(len(series)) * bin_count // period

    # A step or a stop changes only one or two differences between bins, which become outliers.
    differences = np.diff(_compute_means(series, bins), prepend=np.nan)
    slopes, _ = _average_cycles(differences.reshape(cycle_count, bin_count))
    cycle = np.interp(
        (np.arange(period) + 0.5) / period,
        (np.arange(bin_count) + 0.5) / bin_count,
        np.cumsum(slopes - slopes.mean()),
        period=1,
    )

    smoothing_slots = max(period // bin_count, MIN_SMOOTHING_SLOTS)
    for _ in range(REFINEMENT_COUNT):
        residual = series - np.tile(cycle, cycle_count)
        trend = _compute_running_median(_compute_means(residual, bins), bin_count)[bins]
        correction, standard_error = _average_cycles((residual - trend).reshape(-1, period))
        detailed = cycle + correction
        smoothed = _compute_running_median(np.tile(detailed, 3), smoothing_slots)[period:-period]
        is_significant = abs(detailed - smoothed) > OUTLIER_Z_SCORE * standard_error
        cycle = np.where(is_significant, detailed, smoothed)
    return cycle - cycle.mean()


def estimate_noise_floor(residual: np.ndarray, period_rows: int, window: int) -> float:
    """Return the standard deviation of white noise that masks the variation between cycles.

    Real days differ: one is a little warmer than the next. The tracker measures a change against
    the noise of consecutive windows, so it would report each such difference. With this noise
    added, it reports only changes that are large compared with them. The result is 0 if the
    `residual` has no more slow variation than its own noise explains.
    """
    means = _compute_means(residual, np.arange(len(residual)) // window)
    window_noise = _estimate_scale(np.diff(means)) / np.sqrt(2)
    trend = _compute_running_median(means, max(period_rows // window, MIN_TREND_WINDOWS))
    deviations = pd.Series(means - trend).rolling(VARIATION_WINDOWS).median()
    # During a long stop the residual is the negated cycle, which is no normal variation.
    offsets = means - pd.Series(means).median()
    deviations = deviations[abs(offsets) <= OUTLIER_Z_SCORE * _estimate_scale(offsets)]
    slow_variation = deviations.abs().quantile(2 / 3)  # about one standard deviation
    missing_variance = (NOISE_FLOOR_FACTOR * slow_variation) ** 2 - window_noise**2
    return float(np.sqrt(window * np.fmax(missing_variance, 0)))


def has_cyclic_noise(residual: np.ndarray, phases: np.ndarray, min_noise: float) -> bool:
    """Return whether the noise level follows the cycle, which subtraction cannot remove.

    Args:
        residual: The column minus its cycle, shape (n_rows,).
        phases: Each row's time since the start, in cycles, shape (n_rows,).
        min_noise: Noise below this level is ignored.
    """
    noise = abs(np.diff(residual, prepend=np.nan))
    noise = np.minimum(noise, pd.Series(noise).quantile(0.99))
    bins = (phases * NOISE_BINS_PER_CYCLE).astype(int)
    means = pd.Series(_compute_means(noise, bins))
    by_phase = means.groupby(means.index % NOISE_BINS_PER_CYCLE)
    highest = by_phase.quantile(0.5, interpolation="lower").max()
    lowest = by_phase.quantile(0.5, interpolation="higher").min()
    return bool(highest > MAX_NOISE_RATIO * max(lowest, min_noise))


def _average_cycles(cycles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each slot's mean over the rows of `cycles` without outliers, and its standard error.

    Of two middle values, the one nearer to zero is the median. So if only two cycles exist and
    they disagree, the one without a change is used.
    """
    noise = _estimate_scale(np.diff(cycles, axis=0)) / np.sqrt(2)
    counts = np.count_nonzero(~np.isnan(cycles), axis=0)
    ordered = np.sort(cycles, axis=0)
    slots = np.arange(cycles.shape[1])
    lower = ordered[np.maximum(counts - 1, 0) // 2, slots]
    upper = ordered[counts // 2, slots]
    median = np.nan_to_num(np.clip(0, lower, upper))
    is_inlier = abs(cycles - median) <= OUTLIER_Z_SCORE * noise
    inlier_counts = np.maximum(is_inlier.sum(axis=0), 1)
    mean = median + np.where(is_inlier, cycles - median, 0).sum(axis=0) / inlier_counts
    return mean, noise / np.sqrt(inlier_counts)


def _estimate_scale(deviations: np.ndarray) -> float:
    """Return a robust standard deviation about zero, or 0 if all `deviations` are NaN."""
    magnitudes = abs(deviations[~np.isnan(deviations)])
    return MAD_TO_STANDARD_DEVIATION * float(np.median(magnitudes)) if len(magnitudes) else 0.0


def _compute_running_median(values: np.ndarray, length: int) -> np.ndarray:
    """Return the centred running median of the non-missing values, and NaN for the others."""
    is_valid = ~np.isnan(values)
    medians = np.full(len(values), np.nan)
    if is_valid.any():
        radius = length // 2
        # Point reflection continues a ramp, which a truncated window would flatten at both ends.
        padded = np.pad(values[is_valid], radius, mode="reflect", reflect_type="odd")
        medians[is_valid] = pd.Series(padded).rolling(2 * radius + 1).median()[2 * radius :]
    return medians


def _compute_means(values: np.ndarray, bins: np.ndarray, bin_count: int = 0) -> np.ndarray:
    """Return the mean of each bin's non-missing values, or NaN if it has none."""
    is_valid = ~np.isnan(values)
    sums = np.bincount(bins, np.where(is_valid, values, 0), bin_count)
    with np.errstate(invalid="ignore"):
        return sums / np.bincount(bins, is_valid, bin_count)
