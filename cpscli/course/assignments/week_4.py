"""Assignment 4, on lessons 7 and 8: scoring detectors, and closing the loop."""

import numpy as np
import pandas as pd
from river.drift.binary import DDM

from cpscli.course.assignments import pump_data
from cpscli.course.assignments.questions import Assignment, NumericQuestion, PredictionQuestion
from cpslib.drift.scoring import changes_of, score
from cpslib.faults.splits import DAY, WEEK
from cpslib.faults.windows import sliding_windows
from cpslib.study.course.pump import FAULTS


def make_assignment(rng: np.random.Generator) -> Assignment:
    """Draw one student's data and questions."""
    second_duty, withheld_duty = rng.permutation([1, 2]).tolist()
    day_count = 7 * pump_data.LABELLED_WEEKS
    change_days = 28 + rng.integers(10, 20, 7).cumsum()
    daily_duties = second_duty * (np.searchsorted(change_days, np.arange(day_count), "right") % 2)
    duties = np.repeat(daily_duties, DAY)
    readings, labels, withheld_labels = pump_data.simulate_weeks(
        rng, daily_duties.tolist(), withheld_duty
    )
    changes = changes_of(duties)
    tolerance = int(rng.integers(200, 300))
    alarms = _simulate_alarms(rng, changes, tolerance, len(labels))
    has_alarm = np.isin(np.arange(len(labels)), alarms).astype(int)
    old_model = pump_data.fit_model(readings, labels[: 4 * WEEK] > 0)
    errors = (old_model.predict(readings[: len(labels)]) != (labels > 0)).astype(int)
    return Assignment(
        "Detectors and retraining",
        f"{pump_data.DESCRIPTION} `duty` is how the pump was being run, and a change is a row "
        "whose duty differs from the previous row's. `alarm` is 1 where a drift detector raised "
        "an alarm. `error` is 1 where a model that is never retrained was wrong.",
        pump_data.make_table(readings, label=labels, duty=duties, alarm=has_alarm, error=errors),
        [
            _ask_detector_score(alarms, changes, tolerance),
            _ask_ddm_alarms(rng, errors),
            _ask_memory(rng, labels),
            _ask_predictions(readings, labels, withheld_labels),
        ],
    )


def _simulate_alarms(
    rng: np.random.Generator, changes: list[int], tolerance: int, row_count: int
) -> list[int]:
    """Draw one alarm after each change, of which two are late, and some false alarms."""
    delays = rng.integers(20, tolerance, len(changes))
    delays[rng.choice(len(changes), 2, replace=False)] += tolerance
    false_alarms = rng.integers(row_count, size=rng.integers(2, 7))
    return np.union1d(changes + delays, false_alarms).tolist()


def _ask_detector_score(alarms: list[int], changes: list[int], tolerance: int) -> NumericQuestion:
    result = score(alarms, changes, tolerance)
    mean_delay = float(np.mean(result.delays))
    return NumericQuestion(
        f"Score the detector by lesson 7's three rules, with a tolerance of {tolerance} rows. Give "
        "its F1, and the mean delay in rows of the changes that it found.",
        2,
        [result.f1, mean_delay],
        "lesson 7, “Alarms and changes”",
        {
            "The first value is recall, which ignores false alarms.": [result.recall, mean_delay],
            "The second value is the median delay.": [result.f1, result.median_delay],
        },
    )


def _ask_ddm_alarms(rng: np.random.Generator, errors: np.ndarray) -> NumericQuestion:
    warm_start = int(rng.integers(WEEK, 2 * WEEK))
    detector = DDM(warm_start)
    for row, error in enumerate(errors.tolist()):  # noqa: B007
        detector.update(error)
        if detector.drift_detected:
            break
    return NumericQuestion(
        f"Feed `error` to river's `DDM(warm_start={warm_start})`, from row 0 on. Give the row of "
        "its first alarm, and the prequential error rate over all rows up to and including that "
        "one.",
        2,
        [row, errors[: row + 1].mean()],
        "lesson 7, “When labels arrive: DDM”",
        {"Rows are numbered from 0.": [row + 1, errors[: row + 1].mean()]},
    )


def _ask_memory(rng: np.random.Generator, labels: np.ndarray) -> NumericQuestion:
    memory = int(rng.integers(WEEK // 2, WEEK))
    fractions = [
        1 - float(sliding_windows(labels == fault, memory).any(axis=1).mean())
        for fault in range(1, len(FAULTS))
    ]
    return NumericQuestion(
        f"A closed loop trains on the latest {memory} rows. For each of the faults 1 to 3, give "
        f"the fraction of all windows of {memory} consecutive rows that contain no row of it.",
        2,
        fractions,
        "lesson 8, exercise 2",
        {"Those are the fractions that do contain it.": [1 - fraction for fraction in fractions]},
    )


def _ask_predictions(
    readings: pd.DataFrame, labels: np.ndarray, withheld_labels: np.ndarray
) -> PredictionQuestion:
    means = pump_data.compute_hourly_means(readings)
    deviations = means - means.rolling(3 * DAY, min_periods=1).median()
    return PredictionQuestion(
        "In the unlabelled weeks, the pump runs under a duty that the labelled weeks never had. "
        "Predict the label of every unlabelled row, in order. The metric is macro-F1.",
        4,
        withheld_labels.tolist(),
        "lesson 8, “Make old examples count again”",
        pump_data.fit_model(deviations, labels).predict(deviations[len(labels) :]).tolist(),
    )
