"""The main loop: compute each step's features, learn from older steps, and run four tests.

- A *jump*: nearly all rows of the last step lie far from a column's level.
- A *difference*: the last two to four windows differ from the concept, in any features.
- A *trend*: over up to 64 windows, a column's level or spread has stepped or ramped.
- A *reversal*: a column's level rose steeply and now falls, or the other way around.
"""

from typing import Any

import numpy as np

from cpslib.drift.tracking.state import (
    BASELINE_STEPS,
    COUNT,
    HISTORY_STEPS,
    LONG_TEST,
    MEAN,
    SHORT_TEST,
    VARIANCE,
    TrackerState,
    compute_row_variance,
    get_slot,
    update_moments,
)
from cpslib.drift.tracking.statistics import MAX_EVIDENCE, detect_difference
from cpslib.drift.tracking.trend import classify_change, detect_reversal, detect_trend
from cpslib.drift.tracking.window_features import (
    LEVEL,
    SPAN_STEPS,
    SPREAD,
    SpanBuffer,
    compute_features,
    jit_entry_kernel,
    jit_kernel,
)
from cpslib.validation import FloatArray

BURST_RATIO = 10.0  # a spread or a variance above this multiple of its mean is not learned in full
PROVISIONAL_COUNT = 1e-9  # the weight of moments that the first learned step replaces
NO_CHANGE, JUMP, DIFFERENCE, TREND = range(4)  # a reversal is reported as a trend


@jit_entry_kernel
def detect_change(
    rows: FloatArray,
    first_row: int,
    step: int,
    span: SpanBuffer,
    state: TrackerState,
    config_record: Any,
) -> tuple[int, int]:
    """Process whole steps of rows, until they run out or a test detects a change.

    Args:
        rows: The values, shape (n_rows, n_columns).
        first_row: The index of ``rows[0]`` in the stream.
        step: The number of rows in a step.
        span: The latest rows. It is updated.
        state: The statistics of the stream. It is updated.
        config_record: The result of `TrackerConfig.to_record`.

    Returns:
        The number of rows processed, and the test that detected a change, or `NO_CHANGE`.
    """
    counters, config = state.counters[0], config_record[0]
    for stop in range(step, len(rows) + 1, step):
        slot = counters.step_count % HISTORY_STEPS
        has_values = compute_features(rows[stop - step : stop], span, state.history[slot])
        if not has_values or first_row + stop < SPAN_STEPS * step:
            continue
        state.end_rows[slot], state.evidence[slot] = first_row + stop, np.nan
        counters.step_count += 1
        _learn_older_steps(state, config)
        is_too_young = counters.step_count - counters.concept_start < SHORT_TEST
        steps_ago = _detect_jump(state, config, span.extremes, is_too_young)
        if steps_ago > 0:
            counters.onset_row = first_row + stop - int(steps_ago * step + 0.5)
            counters.change_step, counters.is_gradual = counters.step_count + 1, False
            return stop, JUMP
        if is_too_young:
            continue
        if detect_reversal(state, config, step):
            return stop, TREND
        for test in (DIFFERENCE, TREND):
            is_trend = test == TREND
            is_detected = (
                detect_trend(state, config, step)
                if is_trend
                else detect_difference(state, config, state.work)
            )
            if is_detected and classify_change(state, is_trend, step):
                return stop, test
    return len(rows) // step * step, NO_CHANGE


@jit_kernel
def _learn_older_steps(state: TrackerState, config: Any) -> None:
    """Add to the concept what is too old to be tested, or while it is young, its older half."""
    counters = state.counters[0]
    latest = state.history[get_slot(counters, 0)]
    age = counters.step_count - counters.concept_start
    delay = min(max((age + 1) // 2, SHORT_TEST), LONG_TEST + 1)
    while counters.step_count - counters.next_to_learn > delay:
        slot = counters.next_to_learn % HISTORY_STEPS
        features = state.history[slot]
        for column in range(features.shape[1]):
            mean_spread = state.stream[MEAN, SPREAD, column]
            limit = BURST_RATIO * max(mean_spread, latest[SPREAD, column])
            if mean_spread > 0 and features[SPREAD, column] > limit:
                features[:, column].fill(np.nan)
        update_moments(state.concept, features, config.memory_steps)
        update_moments(state.stream, features, float(BASELINE_STEPS))
        counters.next_to_learn += 1
        counters.learned_count += 1
        baseline, variance = state.baseline_variance.flat, state.concept[VARIANCE].flat
        rate = 1 / min(counters.learned_count, BASELINE_STEPS)
        for index in range(len(variance)):
            # A large change that was missed would otherwise inflate the noise of later concepts.
            is_capped = counters.learned_count > SHORT_TEST and baseline[index] > 0
            cap = BURST_RATIO * baseline[index] if is_capped else np.inf
            baseline[index] += rate * (min(variance[index], cap) - baseline[index])
        if state.evidence[slot] >= 0:  # NaN for the steps that led up to an alarm
            counters.tested_count += 1
            rate = 1 / min(counters.tested_count + SHORT_TEST, BASELINE_STEPS)
            counters.baseline_evidence += rate * (state.evidence[slot] - counters.baseline_evidence)


@jit_kernel
def _detect_jump(
    state: TrackerState, config: Any, extremes: FloatArray, is_too_young: bool
) -> float:
    """Return how many steps ago a column left the concept's level and its previous one, or 0."""
    counters = state.counters[0]
    previous = state.history[get_slot(counters, SPAN_STEPS), LEVEL]
    min_count = 1.0
    if is_too_young:  # the concept has only the provisional moments from the jump that began it
        previous = state.concept[MEAN, LEVEL]
        min_count = PROVISIONAL_COUNT
    for column in range(len(previous)):
        level = state.concept[MEAN, LEVEL, column]
        low, high = -extremes[column, 0, -3], extremes[column, 1, -3]  # ignoring one outlier
        gap = max(low - max(level, previous[column]), min(level, previous[column]) - high)
        if gap > 0 and low <= high and state.concept[COUNT, LEVEL, column] >= min_count:
            stream_variance = compute_row_variance(state.stream, column)
            between_concepts = (
                state.stream[VARIANCE, LEVEL, column] - state.baseline_variance[LEVEL, column]
            )
            variance = (
                compute_row_variance(state.concept, column) + config.stream_floor * stream_variance
            )
            score = gap**2 / max(variance, stream_variance - between_concepts)
            if score > config.jump_threshold**2:
                counters.evidence = min(score, MAX_EVIDENCE)
                # The taper weights the span's steps about 1 : 3 : 1, which dates the jump.
                shift = state.history[get_slot(counters, 0), LEVEL, column] - level
                progress = shift / ((low + high) / 2 - level)
                return float(min(max(1 + (5 * progress - 1) / 3, 1.0), SPAN_STEPS))
    return 0.0
