"""The tracker's statistics of a stream, apart from its archive. No array here grows.

A set of feature tables is held as its *moments*: the count, mean and variance of each feature.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cpslib.drift.tracking.window_features import LEVEL, RHYTHM, SPREAD, jit, jit_kernel
from cpslib.validation import FloatArray

COUNT, MEAN, VARIANCE = range(3)  # indices into moments
# The latest 4 and the latest 8 steps are tested. A short burst affects 3, so fewer would not do.
SHORT_TEST, LONG_TEST = 4, 8
HISTORY_STEPS = 3 * LONG_TEST  # feature tables that are kept, to locate the onset of a change
EPOCH_STEPS, MAX_EPOCHS = 4, 32  # the trend test fits up to 32 means of 4 steps
BASELINE_STEPS = 300  # the time constant of all statistics of the whole stream

COUNTERS = np.dtype(
    [
        ("step_count", np.int64),  # feature tables so far
        ("concept_start", np.int64),  # the current concept's first step
        ("next_to_learn", np.int64),  # the next step to be added to the concept
        ("learned_count", np.int64),  # steps that were added to any concept
        ("tested_count", np.int64),  # steps that make up `baseline_evidence`
        ("epoch_count", np.int64),  # since the trend test was last reset
        ("drift_end", np.int64),  # the step at which a gradual drift counts as over
        ("baseline_evidence", float),  # the mean evidence between changes
        ("evidence", float),  # at the latest alarm, as are the next three
        ("onset_row", np.int64),
        ("change_step", np.int64),  # the first step of the new concept
        ("is_gradual", np.int64),
    ]
)


class TrackerState(NamedTuple):
    """A ring buffer holds item number n at index n modulo its length.

    Attributes:
        counters: One record of `COUNTERS`.
        history: A ring buffer of feature tables.
        end_rows: A ring buffer of the index of the row after each step.
        evidence: A ring buffer of the evidence at each step.
        concept: The moments of the current concept.
        stream: The moments over all concepts, of the features that have units.
        baseline_variance: Each feature's mean variance within a concept.
        baseline_score: Each feature's mean score.
        epoch_means: A ring buffer of mean levels and spreads.
        drift_direction: The signs with which levels and spreads move during a gradual drift.
        scores: At an alarm, each feature's evidence; negative if the feature fell.
        work: Work space for the difference test: five feature tables.
    """

    counters: Any
    history: FloatArray
    end_rows: NDArray[np.int64]
    evidence: FloatArray
    concept: FloatArray
    stream: FloatArray
    baseline_variance: FloatArray
    baseline_score: FloatArray
    epoch_means: FloatArray
    drift_direction: FloatArray
    scores: FloatArray
    work: FloatArray


def create_state(n_features: int, n_columns: int) -> TrackerState:
    """Return the state before the first row, for feature tables of the given shape."""
    shape = n_features, n_columns
    return TrackerState(
        counters=np.zeros(1, COUNTERS),
        history=np.full((HISTORY_STEPS, *shape), np.nan),
        end_rows=np.zeros(HISTORY_STEPS, np.int64),
        evidence=np.full(HISTORY_STEPS, np.nan),
        concept=np.zeros((3, *shape)),
        stream=np.zeros((3, RHYTHM, n_columns)),
        baseline_variance=np.zeros(shape),
        baseline_score=np.zeros(shape),
        epoch_means=np.zeros((MAX_EPOCHS, SPREAD + 1, n_columns)),
        drift_direction=np.zeros((SPREAD + 1, n_columns)),
        scores=np.zeros(shape),
        work=np.zeros((5, *shape)),
    )


@jit
def start_concept(state: TrackerState) -> None:
    """Begin a concept at `change_step`. The caller resets the moments that no longer apply."""
    counters = state.counters[0]
    counters.concept_start = counters.next_to_learn = counters.change_step
    counters.epoch_count = 0
    state.evidence.fill(np.nan)


@jit_kernel
def get_slot(counters: Any, steps_ago: int) -> int:
    """Return the index of an earlier step in the ring buffers of steps; 0 is the latest."""
    return int((counters.step_count - 1 - steps_ago) % HISTORY_STEPS)


@jit_kernel
def update_moments(moments: FloatArray, features: FloatArray, max_count: float) -> None:
    """Add a feature table by Welford's update, forgetting exponentially from `max_count` on.

    Missing features are skipped, as are rows of the table that `moments` does not have.
    """
    count, mean, variance = moments[COUNT].flat, moments[MEAN].flat, moments[VARIANCE].flat
    values = features.flat
    for index in range(len(count)):
        is_present = values[index] == values[index]
        count[index] = min(count[index] + is_present, max_count)
        weight = 1 / count[index] if is_present else 0.0
        difference = values[index] - mean[index] if is_present else 0.0
        mean[index] += weight * difference
        variance[index] += weight * ((1 - weight) * difference**2 - variance[index])


@jit
def compute_moments(history: FloatArray, start: int, stop: int) -> FloatArray:
    """Return the moments of a ring buffer's feature tables, from step `start` up to `stop`."""
    moments = np.zeros((3, history.shape[1], history.shape[2]))
    for step_index in range(start, stop):
        update_moments(moments, history[step_index % len(history)], np.inf)
    return moments


@jit_kernel
def compute_row_variance(moments: FloatArray, column: int) -> float:
    """Return the variance of a column's own values: within the spans plus between them."""
    within = moments[MEAN, SPREAD, column] ** 2 + moments[VARIANCE, SPREAD, column]
    return float(within + moments[VARIANCE, LEVEL, column])
