"""Steps and ramps: detecting slow ones, telling the two apart, and locating their onset."""

from typing import Any, NamedTuple

import numpy as np

from cpslib.drift.tracking.state import (
    EPOCH_STEPS,
    HISTORY_STEPS,
    LONG_TEST,
    MAX_EPOCHS,
    MEAN,
    SHORT_TEST,
    TrackerState,
    get_slot,
    start_concept,
)
from cpslib.drift.tracking.statistics import MAX_EVIDENCE
from cpslib.drift.tracking.window_features import (
    HIGHEST,
    LEVEL,
    LOWEST,
    SPAN_STEPS,
    SPREAD,
    jit_internal,
    jit_kernel,
)
from cpslib.validation import FloatArray

MIN_EPOCHS = 12  # over fewer, any autocorrelated signal resembles a trend
MIN_RAMP_STEPS = LONG_TEST + 2  # longer than the difference test looks back
STEP_MARGIN = 1.6  # where a ramp is expected, a step must fit this many times better
MIN_FRACTION = 0.25  # of the evidence, for a change to be one of level, or part of the same drift


class ShapeFit(NamedTuple):
    """The least-squares fit of a shape that is constant until its onset.

    Attributes:
        explained: The sum of squares that the shape explains.
        residual: The sum of squares that remains.
        length: The number of values after the onset.
        is_rising: Whether the shape rises.
    """

    explained: float
    residual: float
    length: int
    is_rising: bool


@jit_kernel
def center_series(series: FloatArray) -> float:
    """Subtract the mean in place, set missing values to 0, and return the sum of squares."""
    total = count = squares = 0.0
    for index in range(len(series)):
        total += series[index] if series[index] == series[index] else 0.0
        count += series[index] == series[index]
    for index in range(len(series)):
        series[index] = series[index] - total / count if series[index] == series[index] else 0.0
        squares += series[index] ** 2
    return squares


@jit_kernel
def fit_shapes(
    series: FloatArray, min_step_length: int, min_ramp_length: int, min_before: int
) -> tuple[ShapeFit, ShapeFit]:
    """Return the best step, and the best ramp that continues to the end of `series`.

    The step has at least `min_before` values before it, and `min_step_length` after it.
    """
    count, squares = len(series), center_series(series)
    step_fit = ramp_fit = ShapeFit(0.0, squares, SHORT_TEST, True)
    step_product = ramp_product = 0.0  # the dot products of the series with each shape
    for length in range(1, count):
        step_product += series[count - length]
        ramp_product += step_product
        explained = step_product**2 / (length - length**2 / count)
        if min_step_length <= length <= count - min_before and explained > step_fit.explained:
            step_fit = ShapeFit(explained, squares - explained, length, step_product > 0)
        area = length * (length + 1) / 2
        explained = ramp_product**2 / (area * (2 * length + 1) / 3 - area**2 / count)
        if length >= min_ramp_length and explained > ramp_fit.explained:
            ramp_fit = ShapeFit(explained, squares - explained, length, ramp_product > 0)
    return step_fit, ramp_fit


@jit_kernel
def _inflate_variance(residual_variance: float, sampling_variance: float) -> float:
    """Return the noise of a fit. Residuals above those of independent rows are autocorrelated."""
    variance = max(residual_variance, sampling_variance)
    return float(variance * np.sqrt(variance / sampling_variance))


@jit_internal
def detect_trend(state: TrackerState, config: Any, step: int) -> bool:
    """At the end of an epoch, fit a step and a ramp to each column's level and spread."""
    counters, n_columns = state.counters[0], state.concept.shape[2]
    if (counters.step_count - counters.concept_start) % EPOCH_STEPS:
        return False
    epoch_means = state.epoch_means.reshape(MAX_EPOCHS, -1)
    latest = epoch_means[counters.epoch_count % MAX_EPOCHS]
    latest.fill(0.0)
    for steps_ago in range(EPOCH_STEPS):
        features = state.history[get_slot(counters, steps_ago)].flat
        for index in range(len(latest)):
            latest[index] += features[index] / EPOCH_STEPS
    counters.epoch_count += 1
    if counters.epoch_count < MIN_EPOCHS:
        return False
    series = np.empty(min(counters.epoch_count, MAX_EPOCHS))
    counters.evidence = 0.0
    state.scores.fill(0.0)
    for index in range(len(latest)):
        for offset in range(len(series)):
            epoch = (counters.epoch_count - len(series) + offset) % MAX_EPOCHS
            series[offset] = epoch_means[epoch, index]
        sampling_variance = state.concept[MEAN, SPREAD, index % n_columns] ** 2 / (
            EPOCH_STEPS * step
        )
        if center_series(series) > config.trend_threshold * sampling_variance > 0:
            # A shape must last longer than a burst of spikes can, on both sides of a step.
            min_length = SHORT_TEST + 1
            step_fit, ramp_fit = fit_shapes(series, min_length, min_length + 1, min_length)
            fit = step_fit if step_fit.residual < ramp_fit.residual else ramp_fit
            noise = _inflate_variance(fit.residual / (len(series) - 2), sampling_variance)
            score = min(
                fit.explained / (noise + state.baseline_variance.flat[index] / 2), MAX_EVIDENCE
            )
            counters.evidence = max(counters.evidence, score)
            state.scores.flat[index] = score if fit.is_rising else -score
    return bool(counters.evidence > config.trend_threshold)


@jit_kernel
def detect_reversal(state: TrackerState, config: Any, step: int) -> bool:
    """Test whether a level moved linearly for 10 steps, and then linearly back for 10 more."""
    counters = state.counters[0]
    turn = state.history[get_slot(counters, MIN_RAMP_STEPS)]
    first = state.history[get_slot(counters, 2 * MIN_RAMP_STEPS)]
    last = state.history[get_slot(counters, 0)]
    for column in range(turn.shape[1]):
        before = first[LEVEL, column] - turn[LEVEL, column]
        after = last[LEVEL, column] - turn[LEVEL, column]
        sampling_variance = (first[SPREAD, column] ** 2 + last[SPREAD, column] ** 2) / (4 * step)
        is_reported = after * state.drift_direction[LEVEL, column] > 0
        if is_reported or not before * after > config.trend_threshold * sampling_variance > 0:
            continue
        residual = 0.0
        for offset in range(-MIN_RAMP_STEPS, MIN_RAMP_STEPS):
            # The taper flattens the turn by about half a step.
            progress = max(abs(offset) - 0.5, 0.0) / (MIN_RAMP_STEPS - 0.5)
            fitted = turn[LEVEL, column] + (before if offset > 0 else after) * progress
            residual += (
                state.history[get_slot(counters, MIN_RAMP_STEPS + offset), LEVEL, column] - fitted
            ) ** 2
        score = min(before**2, after**2) / _inflate_variance(
            residual / MIN_RAMP_STEPS, sampling_variance
        )
        if score > 2 * config.trend_threshold:  # stricter, because it is tested at every step
            state.scores.fill(0.0)
            counters.evidence = min(score, MAX_EVIDENCE)
            state.scores[LEVEL, column] = np.sign(after) * counters.evidence
            _locate_onset(state, MIN_RAMP_STEPS, step)
            _start_gradual_drift(state)
            return True
    return False


@jit_internal
def classify_change(state: TrackerState, is_trend: bool, step: int) -> bool:
    """Find a detected change's shape and onset.

    Returns:
        Whether to report it. A gradual drift that continues in the same direction is not
        reported again.
    """
    counters, scores, direction = state.counters[0], state.scores.flat, state.drift_direction.flat
    if counters.step_count > counters.drift_end:
        state.drift_direction.fill(0.0)
    total = in_level_or_spread = along_drift = 0.0  # sums of the evidence
    for index in range(len(scores)):
        total += abs(scores[index])
        if index < len(direction):
            in_level_or_spread += abs(scores[index])
            along_drift += direction[index] * scores[index]
    is_continuation = along_drift > MIN_FRACTION * total

    step_fit, ramp_fit = _fit_change(state, is_trend, len(direction))
    # A step that only the longest difference test detected may be the start of a ramp.
    margin = np.sqrt(STEP_MARGIN) if step_fit.length >= LONG_TEST else 1.0
    margin = STEP_MARGIN if is_trend or is_continuation else margin
    is_ramp = step_fit.residual * margin > ramp_fit.residual
    is_gradual = (
        is_ramp and in_level_or_spread > MIN_FRACTION * total or is_continuation and is_trend
    )
    if not (is_gradual or is_trend):
        step_fit, _ = _fit_change(state, is_trend, len(scores))
    length = (ramp_fit if is_gradual else step_fit).length
    _locate_onset(state, length * (EPOCH_STEPS if is_trend else 1), step)
    if is_gradual:
        _start_gradual_drift(state)
    if is_gradual and is_continuation and not is_trend:
        state.concept.fill(0.0)
        start_concept(state)
    return not (is_gradual and is_continuation)


@jit_kernel
def _locate_onset(state: TrackerState, steps_ago: int, step: int) -> None:
    """Record an abrupt change that first showed in the features `steps_ago` steps ago."""
    counters, kept_steps = state.counters[0], min(steps_ago, HISTORY_STEPS)
    end_row = state.end_rows[get_slot(counters, kept_steps - 1)]
    # A change shows in a span's features once it is past the span's middle.
    rows_before = (steps_ago - kept_steps) * step + (SPAN_STEPS + 1) * step // 2
    counters.onset_row = max(end_row - rows_before, 0)
    counters.change_step = counters.step_count - min(steps_ago, LONG_TEST)
    counters.is_gradual = False


@jit_kernel
def _start_gradual_drift(state: TrackerState) -> None:
    """Mark the change as gradual, and record the direction of `state.scores`."""
    counters, scores, direction = state.counters[0], state.scores.flat, state.drift_direction.flat
    counters.is_gradual = True
    counters.change_step = counters.step_count - SHORT_TEST - 1
    counters.drift_end = counters.step_count + EPOCH_STEPS * MAX_EPOCHS
    counters.epoch_count = 0
    for index in range(len(direction)):
        direction[index] = np.sign(scores[index]) if scores[index] else direction[index]


@jit_internal
def _fit_change(
    state: TrackerState, is_trend: bool, feature_count: int
) -> tuple[ShapeFit, ShapeFit]:
    """Fit shapes to the sum of the first `feature_count` features, weighted by their evidence."""
    counters, scores = state.counters[0], state.scores.flat
    ring = (
        state.epoch_means.reshape(MAX_EPOCHS, -1)
        if is_trend
        else state.history.reshape(HISTORY_STEPS, -1)
    )
    stop = counters.epoch_count if is_trend else counters.step_count
    length = min(stop if is_trend else stop - counters.concept_start, len(ring))
    combined, series = np.zeros(length), np.empty(length)
    for index in range(feature_count):
        if scores[index]:
            # The extremes are not tapered: one that moves outward leads by a step, else it lags.
            row = index // state.scores.shape[1]
            is_outward = (scores[index] > 0) == (row == HIGHEST)
            lead = (1 if is_outward else -1) if LOWEST <= row <= HIGHEST else 0
            for offset in range(length):
                position = stop - length + min(max(offset - lead, 0), length - 1)
                series[offset] = ring[position % len(ring), index]
            norm = np.sqrt(center_series(series))
            for offset in range(length):
                combined[offset] += scores[index] / norm * series[offset] if norm else 0.0
    return fit_shapes(combined, SHORT_TEST - 1, SHORT_TEST if is_trend else MIN_RAMP_STEPS, 1)
