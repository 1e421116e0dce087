"""The evidence that the latest features differ from a concept's.

A feature's *score* is its squared difference divided by its *noise*: how much it varies without a
change. So cycles, heavy tails and autocorrelation raise the threshold, and units do not matter.
"""

from typing import Any

import numpy as np

from cpslib.drift.tracking.state import (
    BASELINE_STEPS,
    COUNT,
    LONG_TEST,
    MEAN,
    SHORT_TEST,
    VARIANCE,
    TrackerState,
    compute_row_variance,
    get_slot,
)
from cpslib.drift.tracking.window_features import (
    LEVEL,
    RHYTHM,
    SPAN_STEPS,
    SPREAD,
    get_correlation_start,
    jit,
    jit_kernel,
)
from cpslib.validation import FloatArray

MAX_EVIDENCE = 1e4  # a step in a constant column would give infinite evidence
MAX_NOISE_RATIO = 100.0  # the cap on a tested score, and on a floor, over a feature's own noise
MAX_BASELINE_SCORE = 4.0  # larger scores are clipped, so that changes do not inflate the baseline

PROPERTIES = ("level", "spread", "rhythm", "correlation")
# Indices into the work space.
NOISE, WEIGHT, CONFIDENCE, SUMS, SQUARES = range(5)


@jit_kernel
def compute_noise_and_weights(
    concept: FloatArray,
    latest: FloatArray,
    state: TrackerState,
    config: Any,
    local_floor: float,
    stream_floor: float,
    work: FloatArray,
) -> None:
    """Write each feature's NOISE, its WEIGHT, and the CONFIDENCE in the concept's mean to `work`.

    Two floors keep a tiny difference in a very steady feature from counting: `local_floor` times
    the column's current variance, and `stream_floor` times the feature's over the whole stream.
    """
    _, n_features, n_columns = concept.shape
    count, variance = concept[COUNT].flat, concept[VARIANCE].flat
    noise, confidence = work[NOISE].flat, work[CONFIDENCE].flat
    baseline = state.baseline_variance.flat
    half_confidence_steps = config.half_confidence_steps
    for index in range(len(noise)):  # a young concept is assumed to vary as earlier ones did
        confidence[index] = count[index] / (count[index] + half_confidence_steps)
        noise[index] = max(variance[index], (1 - confidence[index]) * baseline[index])
        noise[index] += local_floor if index >= RHYTHM * n_columns else 0.0

    # The rhythm and correlations of a column count less while it is nearly at rest.
    activity = work[SUMS].reshape(-1)
    for column in range(n_columns):
        local = (concept[MEAN, SPREAD, column] ** 2 + latest[SPREAD, column] ** 2) / 2
        total = local + config.rest_fraction * compute_row_variance(state.stream, column)
        activity[column] = activity[n_columns + column] = (
            np.sqrt(local / total) if local > 0 else 0.0
        )
        for row in range(RHYTHM):
            own = work[NOISE, row, column] + local_floor * local
            floor = stream_floor * state.stream[VARIANCE, row, column]
            work[NOISE, row, column] = own + min(floor, MAX_NOISE_RATIO * own)
            work[WEIGHT, row, column] = 1.0 if row == LEVEL else 1 / np.sqrt(RHYTHM - SPREAD)
    # A group of n features has a weight of 1 / sqrt(n) each. A few correlations get less.
    correlation_start = get_correlation_start(latest)
    pair_count = n_features - correlation_start
    rhythm_weight = config.pattern_weight / np.sqrt(correlation_start - RHYTHM)
    pair_weight = config.pattern_weight * np.sqrt(pair_count) / max(pair_count, 5)
    for row in range(RHYTHM, n_features):
        weight = rhythm_weight if row < correlation_start else pair_weight
        partner, weights = activity[max(row + 1 - correlation_start, 0) :], work[WEIGHT, row]
        for column in range(n_columns):
            weights[column] = weight * activity[column] * partner[column]


@jit_kernel
def detect_difference(state: TrackerState, config: Any, work: FloatArray) -> bool:
    """Test the latest 4 steps, and the latest 5 to 8, against the concept.

    At an alarm, `state.scores` and the counter `evidence` describe the stronger of the two tests.
    """
    counters, n_columns = state.counters[0], state.concept.shape[2]
    latest = state.history[get_slot(counters, 0)]
    compute_noise_and_weights(
        state.concept, latest, state, config, config.local_floor, config.stream_floor, work
    )
    threshold = config.threshold * n_columns * (1 + config.warmup_steps / counters.step_count)
    baseline_factor = config.baseline_factor + config.narrow_factor / n_columns
    threshold += baseline_factor * counters.baseline_evidence

    counters.evidence = 0.0
    step_count = 0
    for length in (SHORT_TEST, min(LONG_TEST, counters.step_count - counters.next_to_learn)):
        _add_deviations(state, step_count, length, work)
        step_count = length
        evidence = _sum_evidence(state, config, length, work, False)
        if evidence > max(counters.evidence, threshold):
            _sum_evidence(state, config, length, work, True)
        counters.evidence = max(counters.evidence, evidence)
    _update_baseline_scores(state, config, step_count, work)
    state.evidence[get_slot(counters, 0)] = counters.evidence
    return bool(counters.evidence > threshold)


@jit_kernel
def _add_deviations(state: TrackerState, start: int, stop: int, work: FloatArray) -> None:
    """Add the deviations from the concept, `start` up to `stop` steps ago, to SUMS and SQUARES."""
    mean, sums, squares = state.concept[MEAN].flat, work[SUMS].flat, work[SQUARES].flat
    counters = state.counters[0]
    # One pass takes four steps. For a step past `stop`, the mean stands in, which adds nothing.
    first = state.history[get_slot(counters, start)].flat if start < stop else mean
    second = state.history[get_slot(counters, start + 1)].flat if start + 1 < stop else mean
    third = state.history[get_slot(counters, start + 2)].flat if start + 2 < stop else mean
    fourth = state.history[get_slot(counters, start + 3)].flat if start + 3 < stop else mean
    for index in range(len(mean)):
        total, total_squares = (sums[index], squares[index]) if start else (0.0, 0.0)
        for value in (first[index], second[index], third[index], fourth[index]):
            total += value - mean[index]
            total_squares += (value - mean[index]) ** 2
        sums[index], squares[index] = total, total_squares


@jit_kernel
def _sum_evidence(
    state: TrackerState, config: Any, length: int, work: FloatArray, store_scores: bool
) -> float:
    """Return the evidence of the latest `length` steps, and optionally set `state.scores`."""
    counters = state.counters[0]
    noise, weight, confidence = work[NOISE].flat, work[WEIGHT].flat, work[CONFIDENCE].flat
    mean, sums, squares = state.concept[MEAN].flat, work[SUMS].flat, work[SQUARES].flat
    baseline, scores = state.baseline_score.flat, state.scores.flat
    # The latest step of this concept that has no rows in common with the tested steps.
    steps_ago = min(length - 1 + SPAN_STEPS, counters.step_count - 1 - counters.concept_start)
    previous = state.history[get_slot(counters, steps_ago)].flat
    variance_weight, allowance = config.recent_variance_weight, config.allowance
    inverse_length = 1 / length
    length_weight = (length / LONG_TEST) ** 1.5  # fewer steps are weaker evidence
    evidence = 0.0
    for index in range(len(sums)):
        shift = sums[index] * inverse_length
        # A burst has a large variance of its own, and a slow drift is close to the previous step.
        recent_variance = abs(squares[index] * inverse_length - shift**2)
        difference = min(abs(shift), abs(shift + mean[index] - previous[index]))
        total_noise = noise[index] * (1 + baseline[index]) + variance_weight * recent_variance
        score = min(difference**2 / total_noise, MAX_NOISE_RATIO)
        score *= confidence[index] ** 2 * length_weight
        excess = weight[index] * (score - allowance) if score > allowance else 0.0
        evidence += excess
        if store_scores:
            scores[index] = excess if shift > 0 else -excess
    return evidence


@jit_kernel
def _update_baseline_scores(
    state: TrackerState, config: Any, length: int, work: FloatArray
) -> None:
    """Update each feature's mean score. Where it is high, the feature's noise is scaled up."""
    noise, sums, squares = work[NOISE].flat, work[SUMS].flat, work[SQUARES].flat
    baseline = state.baseline_score.flat
    rate = 1 / min(state.counters[0].step_count + LONG_TEST, BASELINE_STEPS)
    variance_weight, inverse_length = config.recent_variance_weight, 1 / length
    for index in range(len(sums)):
        squared_shift = (sums[index] * inverse_length) ** 2
        recent_variance = abs(squares[index] * inverse_length - squared_shift)
        score = squared_shift / (noise[index] + variance_weight * recent_variance)
        error = min(score, MAX_BASELINE_SCORE) - baseline[index]
        baseline[index] += rate * error if score == score else 0.0


@jit
def compare_moments(
    concept: FloatArray,
    recent: FloatArray,
    state: TrackerState,
    config_record: Any,
    local_floor: float,
    stream_floor: float,
) -> tuple[FloatArray, FloatArray]:
    """Compare two sets of moments, and return each feature's score and weight."""
    config = config_record[0]
    work = np.empty((SUMS + 1, concept.shape[1], concept.shape[2]))
    compute_noise_and_weights(concept, recent[MEAN], state, config, local_floor, stream_floor, work)
    count, mean, variance = recent[COUNT].flat, recent[MEAN].flat, recent[VARIANCE].flat
    concept_count, concept_mean = concept[COUNT].flat, concept[MEAN].flat
    scores, variance_weight = work[NOISE].flat, config.recent_variance_weight
    for index in range(len(scores)):  # each score replaces its noise
        noise = scores[index] + variance_weight * variance[index]
        score = (mean[index] - concept_mean[index]) ** 2 / noise
        is_valid = (count[index] > 0) & (concept_count[index] > 0) & (score > 0)
        scores[index] = min(score, MAX_EVIDENCE) if is_valid else 0.0
    return work[NOISE], work[WEIGHT]


@jit
def summarize_by_property(scores: FloatArray) -> FloatArray:
    """Return the root of the largest score, for each of `PROPERTIES` and each column."""
    correlation_start, n_columns = get_correlation_start(scores), scores.shape[1]
    largest = np.zeros((len(PROPERTIES), n_columns))
    for row in range(len(scores)):
        if SPREAD < row < RHYTHM:  # the extremes follow the level and the spread
            continue
        group = row if row <= SPREAD else 2 if row < correlation_start else 3
        for column in range(n_columns):
            for member in (column, (column + max(row + 1 - correlation_start, 0)) % n_columns):
                largest[group, member] = max(
                    largest[group, member], np.sqrt(abs(scores[row, column]))
                )
    return largest
