"""Two ways to score a detector's events, and the choice of a threshold under either."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from cpslib.drift.scoring import Score, changes_of, match

# The two windows whose distance peaks span one window on each side of the onset. We allow half a
# window more, because the paper mapped its drifts to the labels without stating a tolerance.
MAPPING_WINDOWS = 1.5
# Candidate peak thresholds, divided by the square root of the number of columns.
THRESHOLD_GRID = [float(f"{value:.3g}") for value in np.geomspace(1e-4, 4, 112)]


class Scoring(NamedTuple):
    """When an event is correct. Each change matches at most one event.

    Attributes:
        timing: ``"onset"`` maps drifts to the labels, as the paper does: the estimated onset must
            be within `tolerance` of a change, however late the alarm. ``"alarm"`` is our rule:
            the alarm itself must come within `tolerance` after the change, or a quarter before.
        tolerance: In rows.
    """

    timing: Literal["onset", "alarm"]
    tolerance: int

    @classmethod
    def from_window(cls, window: int) -> Scoring:
        """Return the paper's scoring, for windows of `window` rows."""
        return cls("onset", round(MAPPING_WINDOWS * window))

    def get_row(self, event: Any) -> int:
        """Return the row of `event` that is compared with the changes."""
        return int(event.onset if self.timing == "onset" else event.detected_at)

    def match_events(self, events: Sequence[Any], changes: Sequence[int]) -> dict[int, Any]:
        """Return the event that detects each change, for the changes that are detected."""
        by_row = {self.get_row(event): event for event in events}
        early = self.tolerance if self.timing == "onset" else None
        pairs = match(by_row, changes, self.tolerance, early=early)
        return {change: by_row[row] for row, change in pairs.items()}

    def score_events(self, events: Sequence[Any], changes: Sequence[int]) -> Score:
        """Score one stream's `events` against its true `changes`."""
        matched = self.match_events(events, changes)
        delays = tuple(event.detected_at - change for change, event in matched.items())
        return Score(delays, len(events) - len(matched), len(changes) - len(matched))


def select_thresholds(
    streams: Sequence[Any], peaks: Sequence[Sequence[Any]], scoring: Scoring
) -> dict[int, float]:
    """Choose each subject's peak threshold on the other subjects' streams.

    Args:
        streams: The `LabelledStream`s of at least two subjects.
        peaks: For each stream, the events of the paper's rule with a threshold of 0.
        scoring: The scoring whose pooled F1 the threshold maximises.

    Returns:
        For each subject, a value of THRESHOLD_GRID. Among equally good ones it is the median.
    """
    found = np.zeros((len(streams), len(THRESHOLD_GRID)))
    errors = np.zeros_like(found)
    for index, (stream, events) in enumerate(zip(streams, peaks, strict=True)):
        changes = changes_of(stream.labels)
        for column, threshold in enumerate(THRESHOLD_GRID):
            score = scoring.score_events(filter_peaks(events, threshold, stream), changes)
            found[index, column] = score.found
            errors[index, column] = score.false_alarms + score.missed

    subjects = np.array([stream.user for stream in streams])
    if len(set(subjects)) < 2:
        raise ValueError("A threshold is chosen on other subjects, but the data has only one.")
    thresholds = {}
    for subject in np.unique(subjects).tolist():
        other_found = found[subjects != subject].sum(axis=0)
        other_errors = errors[subjects != subject].sum(axis=0)
        f1 = 2 * other_found / np.maximum(2 * other_found + other_errors, 1)
        best = np.flatnonzero(f1 == f1.max())
        thresholds[subject] = THRESHOLD_GRID[best[len(best) // 2]]
    return thresholds


def scale_threshold(threshold: float, column_count: int) -> float:
    """Convert a value of THRESHOLD_GRID to a `peak_threshold` for `column_count` columns."""
    return float(threshold * np.sqrt(column_count))


def filter_peaks(peaks: Sequence[Any], threshold: float, stream: Any) -> list[Any]:
    """Return the `peaks` of `stream` that exceed `threshold`, a value of THRESHOLD_GRID."""
    min_distance = scale_threshold(threshold, stream.rows.shape[1])
    return [event for event in peaks if event.distance > min_distance]
