"""Score alarms against a stream's true changes.

An alarm counts at the row that raises it. It is a true positive if it falls from a quarter of the
tolerance before a change to one tolerance after it. Each change matches at most one alarm.
Adding two scores pools their streams.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np
from numpy.typing import ArrayLike

from cpslib.drift.events import DriftEvent


def changes_of(labels: ArrayLike) -> list[int]:
    """Find the true changes of a labelled stream.

    Args:
        labels: The label of each row, shape (n_rows,).

    Returns:
        The indices of the rows whose label differs from the previous row's.
    """
    labels = np.asarray(labels)
    return [int(row) + 1 for row in np.flatnonzero(labels[1:] != labels[:-1])]


def match(
    alarms: Iterable[int], changes: Iterable[int], tolerance: int, early: float | None = None
) -> dict[int, int]:
    """Match alarms to changes. Each change takes the earliest unmatched alarm in its range.

    Args:
        alarms: Row indices of the alarms.
        changes: Row indices of the true changes.
        tolerance: The largest delay of a matching alarm, in rows.
        early: How many rows before a change an alarm may come; by default `tolerance` / 4.

    Returns:
        The change of each matched alarm. No other matching has more pairs.
    """
    early = tolerance / 4 if early is None else early
    pairs: dict[int, int] = {}
    unmatched = sorted(alarms, reverse=True)
    for change in sorted(changes):
        while unmatched and unmatched[-1] < change - early:
            unmatched.pop()
        if unmatched and unmatched[-1] <= change + tolerance:
            pairs[int(unmatched.pop())] = int(change)
    return pairs


def _divide_or_nan(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else math.nan


@dataclass(frozen=True)
class Score:
    """Detection counts. ``sum(scores, Score())`` pools streams. A ratio of 0/0 is NaN.

    Attributes:
        delays: For each detected change, the rows from it to its alarm.
        false_alarms: The number of alarms that match no change.
        missed: The number of changes that match no alarm.
    """

    delays: tuple[int, ...] = ()
    false_alarms: int = 0
    missed: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(
            self.delays + other.delays,
            self.false_alarms + other.false_alarms,
            self.missed + other.missed,
        )

    @property
    def found(self) -> int:
        """The number of detected changes."""
        return len(self.delays)

    @property
    def precision(self) -> float:
        """The fraction of alarms that match a change."""
        return _divide_or_nan(self.found, self.found + self.false_alarms)

    @property
    def recall(self) -> float:
        """The fraction of changes that match an alarm."""
        return _divide_or_nan(self.found, self.found + self.missed)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return _divide_or_nan(2 * self.found, 2 * self.found + self.false_alarms + self.missed)

    @property
    def median_delay(self) -> float:
        """The median delay of the detected changes, in rows."""
        return float(median(self.delays)) if self.delays else math.nan


def score(
    alarms: Sequence[int], changes: Sequence[int], tolerance: int, early: float | None = None
) -> Score:
    """Score the alarms on one stream.

    Args:
        alarms: Row indices of the alarms.
        changes: Row indices of the true changes.
        tolerance: The largest delay of a matching alarm, in rows.
        early: How many rows before a change an alarm may come; by default `tolerance` / 4.

    Returns:
        The delays, and the counts of false alarms and missed changes.
    """
    pairs = match(alarms, changes, tolerance, early)
    delays = tuple(alarm - change for alarm, change in pairs.items())
    return Score(delays, len(alarms) - len(pairs), len(changes) - len(pairs))


@dataclass(frozen=True)
class RecurrenceScore:
    """How often a matched alarm correctly says whether its concept occurred before.

    Attributes:
        returns_recognised: Changes to an earlier concept that were reported as reoccurring.
        returns: All detected changes to an earlier concept.
        novelties_recognised: Changes to a new concept that were not reported as reoccurring.
        novelties: All detected changes to a new concept.
    """

    returns_recognised: int = 0
    returns: int = 0
    novelties_recognised: int = 0
    novelties: int = 0

    def __add__(self, other: "RecurrenceScore") -> "RecurrenceScore":
        return RecurrenceScore(
            self.returns_recognised + other.returns_recognised,
            self.returns + other.returns,
            self.novelties_recognised + other.novelties_recognised,
            self.novelties + other.novelties,
        )

    @property
    def balanced_accuracy(self) -> float:
        """The mean of the recall of returns and the recall of new concepts."""
        return_recall = _divide_or_nan(self.returns_recognised, self.returns)
        novelty_recall = _divide_or_nan(self.novelties_recognised, self.novelties)
        return (return_recall + novelty_recall) / 2


def score_recurrence(
    events: Sequence[DriftEvent], labels: ArrayLike, tolerance: int
) -> RecurrenceScore:
    """Score the kinds of one stream's events. A change is a return if its label occurred earlier.

    Args:
        events: The detector's events.
        labels: The label of each row, shape (n_rows,).
        tolerance: The largest delay of a matching alarm, in rows.

    Returns:
        The counts over the events that match a change.
    """
    labels = np.asarray(labels)
    first_row = dict(zip(*np.unique(labels, return_index=True), strict=True))
    pairs = match([event.detected_at for event in events], changes_of(labels), tolerance)
    returns: list[bool] = []
    novelties: list[bool] = []
    for event in events:
        if (change := pairs.get(event.detected_at)) is not None:
            if first_row[labels[change]] < change:
                returns.append(event.kind == "reoccurring")
            else:
                novelties.append(event.kind != "reoccurring")
    return RecurrenceScore(sum(returns), len(returns), sum(novelties), len(novelties))
