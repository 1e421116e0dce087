"""`ConceptTracker`: detects a change, attributes it to columns, and recognises its return."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from cpslib.drift.base import MAX_WINDOW_CELLS, Detector
from cpslib.drift.events import DriftKind
from cpslib.drift.tracking.archive import ConceptArchive
from cpslib.drift.tracking.change_tests import JUMP, PROVISIONAL_COUNT, TREND, detect_change
from cpslib.drift.tracking.config import TrackerConfig
from cpslib.drift.tracking.state import (
    COUNT,
    SHORT_TEST,
    compute_moments,
    create_state,
    start_concept,
)
from cpslib.drift.tracking.statistics import PROPERTIES, compare_moments, summarize_by_property
from cpslib.drift.tracking.window_features import (
    LOWEST,
    compute_features,
    create_span_buffer,
    get_feature_shape,
)
from cpslib.validation import FloatArray, convert_rows, validate_integer

MIN_STEP = 4  # rows; with fewer, an outlier cannot be told from the other values
MAX_AMBIGUOUS_MISMATCH = 8.0  # with a larger one to every archived concept, a concept is new
MIN_Z_SCORE = 5.0  # from which a column is reported as moved
MAX_NULL_Z_SCORE = 3.0  # up to which a column counts as unchanged, beside a much larger change


def extract_window_features(rows: Any, window: int = 50) -> tuple[FloatArray, int]:
    """Compute the features that the tracker tests.

    Args:
        rows: The stream, in any form that `ConceptTracker.update_many` accepts.
        window: The tracker's window, in rows.

    Returns:
        The flattened feature table of each step, shape (n_steps, n_features * n_columns), and
        the number of rows in a step.
    """
    table = np.require(convert_rows(rows)[0], requirements=["C", "W"])
    step = ConceptTracker(window)._step
    span = create_span_buffer(table.shape[1], step)
    n_features, n_columns = get_feature_shape(table.shape[1], step)
    features = np.empty((len(table) // step, n_features, n_columns))
    for index, out in enumerate(features):
        compute_features(table[index * step : (index + 1) * step], span, out)
    return features.reshape(-1, n_features * n_columns), step


class ConceptTracker(Detector):
    """Detect abrupt, gradual and reoccurring drift in a multivariate stream, without labels.

    Every half window, it computes features of the latest rows: each column's level, spread and
    rhythm, and the correlations. It raises an alarm when the latest features differ from the
    concept's by much more than they vary without a change. `cpslib.drift.tracking` has the parts.

    Args:
        window: About a fifth of the rows within which a change should be detected. A cycle that
            repeats within three windows is part of a concept, and not a change.
        tuning: The constants, which the book chooses and varies. Keep the default.

    Attributes:
        concept: The number of the current concept.

    Example:
        >>> rows = np.random.default_rng(0).normal(size=(3000, 4))
        >>> rows[1000:2000, 2] += 2
        >>> for event in ConceptTracker(window=50).update_many(rows):
        ...     print(event.kind, event.concept, event.moved)
        abrupt 1 {2: ('level',)}
        reoccurring 0 {2: ('level',)}
    """

    format_version = 3
    max_concepts = 64

    def __init__(self, window: int = 50, *, tuning: TrackerConfig = TrackerConfig()) -> None:  # noqa: B008
        super().__init__()
        self.window: int = validate_integer("window", window, 2, MAX_WINDOW_CELLS)
        self.tuning = tuning
        self.concept = 0
        self._concept_count = 1
        self._step = max(self.window // 2, MIN_STEP)
        self._config_record = tuning.to_record()

    def __repr__(self) -> str:
        return f"ConceptTracker(window={self.window})"

    def _allocate_state(self, n_columns: int) -> None:
        self._span = create_span_buffer(n_columns, self._step)
        self._state = create_state(*get_feature_shape(n_columns, self._step))
        self._archive = ConceptArchive(self.max_concepts, self._state.concept.shape)

    def _get_step_size(self) -> int:
        return self._step

    def _process_rows(self, rows: FloatArray, first_row: int) -> int:
        row_count, test = detect_change(
            rows, first_row, self._step, self._span, self._state, self._config_record
        )
        if test:
            last_step = rows[row_count - self._step : row_count]
            self._report_change(test, last_step, first_row + row_count - 1)
        return int(row_count)

    def _report_change(self, test: int, last_step: FloatArray, row_index: int) -> None:
        """Archive the concept that has ended, identify the new one, and record the event."""
        state, counters = self._state, self._state.counters[0]
        new_step_count = counters["step_count"] - counters["change_step"]
        is_too_young = counters["step_count"] - counters["concept_start"] < SHORT_TEST
        recent = self._compute_recent_moments(test, last_step)
        nearest, mismatch = self._archive.find_nearest(
            recent, self.concept, state, self._config_record
        )
        if 1 < mismatch < MAX_AMBIGUOUS_MISMATCH and new_step_count <= SHORT_TEST:
            return  # it may yet settle into an archived concept, so the alarm is deferred
        if is_too_young and mismatch > 1:
            return  # a concept that is not yet learned can only end with a return
        self._archive.store_concept(self.concept, state.concept)
        # Where a gradual drift will end is not yet known, so it is never reported as a return.
        kind: DriftKind = "reoccurring" if mismatch < 1 else "abrupt"
        kind = "gradual" if counters["is_gradual"] else kind
        self.concept = nearest if kind == "reoccurring" else self._concept_count
        self._concept_count += kind != "reoccurring"

        scores = state.scores
        if test != TREND:  # a span weighs about as much as two steps' rows
            scores = compare_moments(
                state.concept, recent, state, self._config_record, 0.5 / self._step, 0.0
            )[0]
            scores *= max(new_step_count + 1, 1) / 2
        z_scores = summarize_by_property(scores)
        largest = z_scores.max(axis=0)
        threshold = min(MIN_Z_SCORE, largest.max())  # an alarm always names a column
        self._record_event(
            detected_at=row_index,
            onset=counters["onset_row"],
            kind=kind,
            concept=self.concept,
            distance=counters["evidence"],
            attribution=np.maximum(largest - threshold / 2, 0),
            moved=self._list_moved_properties(z_scores, threshold),
        )
        # A column that clearly had no part in an abrupt change keeps its moments, and so stays
        # as sensitive as before. For the others, the new concept starts from nothing.
        is_unchanged = largest < min(MAX_NULL_Z_SCORE, largest.max() / MAX_NULL_Z_SCORE**2)
        state.concept[..., ~is_unchanged | (test == TREND or kind == "gradual")] = 0
        if test != JUMP:  # the step at which the change first showed has rows of both concepts
            counters["change_step"] += 1
        elif not is_too_young:  # so that a return is detected at once, but an oscillation is not
            recent[COUNT] *= PROVISIONAL_COUNT
            state.concept[..., ~is_unchanged] = recent[..., ~is_unchanged]
        start_concept(state)

    def _compute_recent_moments(self, test: int, last_step: FloatArray) -> FloatArray:
        """Return the moments of the steps that follow the change that `test` has detected."""
        history, counters = self._state.history, self._state.counters[0]
        recent: FloatArray
        if test == JUMP:  # only the last step is known to come after it
            span = create_span_buffer(last_step.shape[1], self._step)
            span.root_weights.fill(1.0)
            features = np.empty_like(history[:1])
            compute_features(last_step, span, features[0])
            recent = compute_moments(features, 0, 1)
            recent[COUNT, LOWEST:] = 0
        else:  # the first two steps may still have rows of the old concept
            recent = compute_moments(history, counters["change_step"] + 2, counters["step_count"])
        return recent

    def _list_moved_properties(
        self, z_scores: FloatArray, threshold: float
    ) -> dict[Hashable, tuple[str, ...]]:
        """Return the columns and their properties that reach `threshold`, strongest first."""
        assert self.columns is not None
        moved: dict[Hashable, tuple[str, ...]] = {}
        order = np.argsort(-z_scores.ravel(), kind="stable")
        for index in order[: np.count_nonzero(z_scores >= threshold)].tolist():
            group, column = divmod(index, len(self.columns))
            name = self.columns[column]
            moved[name] = (*moved.get(name, ()), PROPERTIES[group])
        return moved
