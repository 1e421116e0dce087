"""Window features: at every step of half a window, a summary of the last three steps (the span).

A feature table has one column for each column of the stream. Its rows are:

- the level (mean), the spread (standard deviation), the second lowest and second highest value;
- the rhythm: the skew, and three features for each lag of 1, 3, 9, ... rows;
- the correlations with the columns 1, 2, ... positions further on, wrapping around.

A feature that cannot be computed because of missing values is NaN.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cpslib.drift import jit as compiler
from cpslib.validation import FloatArray

LEVEL, SPREAD, LOWEST, HIGHEST, RHYTHM = range(5)  # row indices of a feature table
SPAN_STEPS = 3
LAG_RATIO = 3
MAX_MAGNITUDE = 1e140  # squares of larger values would overflow, so their span counts as missing
MAX_PAIR_DISTANCE = 32  # more distant columns are not paired, so the cost is linear in the width
MIN_OVERLAP = 0.2  # the fraction of a span in which two paired columns must both have values
VALUES_PER_CLIP = 15  # one value in this many is clipped at each end of a span's range

Float32Array = NDArray[np.float32]  # for normalised values: twice as many fit in a SIMD register

# Sums may be reordered, so that they are vectorised. NaN keeps its meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
jit = compiler.jit(**_OPTIONS, _nrt=True)
jit_internal = compiler.jit_internal(**_OPTIONS, _nrt=True)
# A kernel allocates no arrays, so it does without reference counting (NRT), which is slow.
jit_kernel = compiler.jit_internal(**_OPTIONS, _nrt=False)
jit_entry_kernel = compiler.jit(**_OPTIONS, _nrt=False)


class SpanBuffer(NamedTuple):
    """The latest span of rows. Its arrays are zero-padded to a whole number of SIMD registers.

    Attributes:
        values: The rows, transposed; shape (n_columns, padded_length).
        extremes: The four largest values of each step, first negated and then as they are; shape
            (n_columns, 2, 4 * SPAN_STEPS).
        root_weights: The square root of each row's weight; shape (padded_length,).
        scratch: Work space for normalised values and their root weights, with room for lags.
        z_scores: Work space for the weighted z-scores. Its last rows repeat the first.
    """

    values: FloatArray
    extremes: FloatArray
    root_weights: FloatArray
    scratch: Float32Array
    z_scores: Float32Array


def create_span_buffer(n_columns: int, step: int) -> SpanBuffer:
    """Return an empty buffer. Its weights taper at both ends, which suppresses partial cycles."""
    length = SPAN_STEPS * step
    padding = -length % 16
    weights = np.sin(np.pi * (np.arange(length) + 0.5) / length)
    vector_count = n_columns + min(n_columns // 2, MAX_PAIR_DISTANCE)
    return SpanBuffer(
        values=np.full((n_columns, length + padding), np.nan),
        extremes=np.full((n_columns, 2, 4 * SPAN_STEPS), -np.inf),
        root_weights=np.append(np.sqrt(weights / weights.sum()), np.zeros(padding)),
        scratch=np.zeros((vector_count + 1, length + padding + 2 * step), np.float32),
        z_scores=np.zeros((vector_count, length + padding), np.float32),
    )


def get_feature_shape(n_columns: int, step: int) -> tuple[int, int]:
    """Return the shape of the feature table for steps of `step` rows."""
    lag_count = sum(LAG_RATIO**power < step for power in range(step.bit_length()))
    return RHYTHM + 1 + 3 * lag_count + min(n_columns // 2, MAX_PAIR_DISTANCE), n_columns


@jit_kernel
def get_correlation_start(features: FloatArray) -> int:
    """Return the index of the first row of correlations in a feature table."""
    return len(features) - min(features.shape[1] // 2, MAX_PAIR_DISTANCE)


@jit_entry_kernel
def compute_features(rows: FloatArray, span: SpanBuffer, out: FloatArray) -> bool:
    """Append one step of rows to the span, and compute the span's features.

    Args:
        rows: The step, shape (step, n_columns).
        span: The earlier steps. It is updated.
        out: Receives the feature table.

    Returns:
        Whether any column has features, which needs at least three values in the span.
    """
    step, n_columns = rows.shape
    correlation_start = get_correlation_start(out)
    normalized, root_weights = span.scratch[0], span.scratch[1:]
    has_values = has_gaps = False
    for column in range(n_columns):
        values, extremes = span.values[column], span.extremes[column]
        value_count = _append_step(rows[:, column], values, extremes)
        _summarize_column(
            values,
            extremes,
            value_count,
            span.root_weights,
            normalized,
            root_weights[column],
            span.z_scores[column],
            out[:correlation_start, column],
        )
        has_values |= not np.isnan(out[LEVEL, column])
        has_gaps |= value_count < SPAN_STEPS * step or np.isnan(out[LEVEL, column])
    correlations = out[correlation_start:]
    if n_columns > 1:
        _correlate(span.z_scores, correlations)
    if has_gaps and n_columns > 1:
        _divide_by_overlap(root_weights, correlations)
    if 2 * len(correlations) == n_columns:  # the last row has each pair twice
        for column in range(len(correlations), n_columns):
            out[-1, column] = 0.0
    return has_values


@jit_kernel
def _append_step(step_values: FloatArray, values: FloatArray, extremes: FloatArray) -> int:
    """Shift one column's span by a step, and return its number of non-missing values."""
    step = len(step_values)
    for target in range(SPAN_STEPS - 1):
        older, newer = values[target * step :], values[(target + 1) * step :]
        for index in range(step):
            older[index] = newer[index]
    latest = values[(SPAN_STEPS - 1) * step : SPAN_STEPS * step]
    for index in range(step):
        latest[index] = step_values[index]
    for side in range(2):
        for rank, value in enumerate(_find_largest(latest, 2.0 * side - 1)):
            extremes[side, rank] = extremes[side, rank + 4]
            extremes[side, rank + 4] = extremes[side, rank + 8]
            extremes[side, rank + 8] = value
    value_count = 0
    for index in range(len(values)):
        value_count += not np.isnan(values[index])
    return value_count


@jit_kernel
def _find_largest(values: FloatArray, sign: float) -> tuple[float, float, float, float]:
    """Return the four largest of `sign` * `values`, in descending order; -inf where too few."""
    first = second = third = fourth = -np.inf
    for index in range(len(values)):
        value = sign * values[index]
        fourth = _clip(value, fourth, third)
        third = _clip(value, third, second)
        second = _clip(value, second, first)
        first = value if value > first else first
    return first, second, third, fourth


@jit_kernel
def _clip(value: float, low: float, high: float) -> float:
    """Map NaN to `low`. Unlike min() and max(), each line compiles to one instruction."""
    value = value if value > low else low
    return value if value < high else high


@jit_kernel
def _summarize_column(
    values: FloatArray,
    extremes: FloatArray,
    value_count: int,
    taper: FloatArray,
    normalized: Float32Array,
    root_weights: Float32Array,
    weighted: Float32Array,
    out: FloatArray,
) -> None:
    """Write a column's own features to `out`, and its weighted z-scores to `weighted`.

    The values are clipped first, so that random spikes do not count. LOWEST and HIGHEST ignore
    only a single outlier, and so show a pulse that comes in every step.
    """
    negated_lows, highs = _find_largest(extremes[0], 1.0), _find_largest(extremes[1], 1.0)
    lowest, highest = -negated_lows[1], highs[1]
    rank = min(max(value_count // VALUES_PER_CLIP - 1, 1), 3)
    is_sparse = highs[rank] == -negated_lows[rank]  # clipping further would leave a constant
    low, high = (lowest, highest) if is_sparse else (-negated_lows[rank], highs[rank])
    is_valid = value_count >= 3 and abs(low) + abs(high) < MAX_MAGNITUDE

    scale = 1 / (high - low) if high > low else 0.0
    weight = mean = 0.0
    inner_count = 0
    for index in range(len(values)):
        is_present = is_valid & (values[index] == values[index])
        value = (_clip(values[index], low, high) - low) * scale if is_present else 0.0
        root_weight = taper[index] if is_present else 0.0
        normalized[index] = value
        root_weights[index] = root_weight
        weight += root_weight**2
        mean += root_weight**2 * value
        inner_count += (lowest < values[index]) & (values[index] < highest)
    mean /= weight
    variance = skew = np.float32(0)
    for index in range(len(values)):
        weighted[index] = root_weights[index] * (normalized[index] - np.float32(mean))
        variance += weighted[index] * weighted[index]
        skew += weighted[index] * abs(weighted[index])
    spread = np.sqrt(variance / weight)
    for index in range(len(values)):
        weighted[index] = weighted[index] * np.float32(1 / spread) if spread > 0 else np.float32(0)

    out[LEVEL] = low + (high - low) * mean
    out[SPREAD] = (high - low) * spread * np.sqrt(value_count / (value_count - 1.0))
    # For a two-valued signal, these three features would only repeat the level.
    mask = 1.0 if is_valid and inner_count else np.nan
    out[LOWEST], out[HIGHEST], out[RHYTHM] = mask * lowest, mask * highest, mask * skew / variance
    _compute_rhythm(normalized, root_weights, len(values), spread, out[RHYTHM + 1 :])


@jit_kernel
def _compute_rhythm(
    values: Float32Array, root_weights: Float32Array, length: int, spread: float, out: FloatArray
) -> None:
    """Write three unitless features of the differences at each lag.

    They are the root mean square, the mean sign, and the persistence: the mean product of the
    signs of two consecutive differences.
    """
    zero = np.float32(0)
    lag = 1
    for row in range(0, len(out), 3):
        middle, last = values[lag:], values[2 * lag :]
        middle_weights, last_weights = root_weights[lag:], root_weights[2 * lag :]
        total = squares = signs = persistence = untied = zero
        for index in range(length):
            weight = root_weights[index] * last_weights[index]
            weight = weight if middle_weights[index] > 0 else zero
            previous = middle[index] - values[index]
            difference = last[index] - middle[index]
            sign = (weight if difference > 0 else zero) - (weight if difference < 0 else zero)
            product = (sign if previous > 0 else zero) - (sign if previous < 0 else zero)
            total += weight
            squares += weight * difference * difference
            signs += sign
            persistence += product
            untied += abs(product)
        out[row] = np.sqrt(squares / total / 2) / spread
        out[row + 1] = signs / total if spread > 0 else np.nan  # a constant has no rhythm
        out[row + 2] = persistence / untied
        lag *= LAG_RATIO


@jit_internal
def _divide_by_overlap(root_weights: Float32Array, correlations: FloatArray) -> None:
    """Rescale each correlation to the rows in which both of its columns have values."""
    overlap = np.empty(correlations.shape)
    _correlate(root_weights, overlap)
    for index, fraction in enumerate(overlap.flat):
        correlations.flat[index] /= fraction if fraction > MIN_OVERLAP else np.nan


@jit_internal
def _correlate(vectors: Float32Array, out: FloatArray) -> None:
    """Write the dot products of each column's vector with those of the following columns."""
    pair_count, n_columns = out.shape
    source, wrapped = vectors.flat, vectors[n_columns:].flat
    for index in range(len(wrapped)):
        wrapped[index] = source[index]
    for start in range(0, n_columns, MAX_PAIR_DISTANCE):
        stop = min(start + MAX_PAIR_DISTANCE, n_columns)
        products = vectors[start:stop] @ vectors[start + 1 : stop + pair_count].T
        for offset in range(stop - start):
            diagonal, target = products[offset, offset:], out[:, start + offset]
            for row in range(pair_count):
                target[row] = diagonal[row]
