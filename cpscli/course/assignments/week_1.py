"""Assignment 1, on lessons 1 and 2: scores for rare faults, and leakage."""

import numpy as np
import pandas as pd

from cpscli.course.assignments import pump_data
from cpscli.course.assignments.questions import Assignment, NumericQuestion, PredictionQuestion
from cpslib.faults.scores import average, confusion, per_class
from cpslib.faults.splits import DAY, WEEK, near
from cpslib.study.course.pump import FAULTS


def make_assignment(rng: np.random.Generator) -> Assignment:
    """Draw one student's data and questions."""
    readings, labels, withheld_labels = pump_data.simulate_weeks(rng)
    vendor_model = pump_data.fit_model(readings, labels, class_weight={0: rng.uniform(0.1, 0.8)})
    vendor_labels = vendor_model.predict(readings[: len(labels)])
    counts = confusion(labels, vendor_labels, len(FAULTS))
    return Assignment(
        "Scores and leakage",
        f"{pump_data.DESCRIPTION} `vendor` is the label that a vendor's model predicted.",
        pump_data.make_table(readings, label=labels, vendor=vendor_labels),
        [
            _ask_precision_and_recall(rng, counts),
            _ask_averages(counts),
            _ask_time_only_dummy(rng, labels),
            _ask_gap(rng, labels),
            _ask_predictions(readings, labels, withheld_labels),
        ],
    )


def _ask_precision_and_recall(rng: np.random.Generator, counts: np.ndarray) -> NumericQuestion:
    fault = rng.integers(1, len(FAULTS))
    precision = per_class(counts, "precision")[fault]
    recall = per_class(counts, "recall")[fault]
    return NumericQuestion(
        f"Give the vendor's precision and recall for class {fault} ({FAULTS[fault]}).",
        1,
        [precision, recall],
        "lesson 1, “Count the errors by kind”",
        {"Precision and recall are swapped.": [recall, precision]},
    )


def _ask_averages(counts: np.ndarray) -> NumericQuestion:
    macro_f1 = float(average(counts))
    dummy_counts = np.zeros_like(counts)
    dummy_counts[:, 0] = counts.sum(axis=1)
    dummy_macro_f1 = float(average(dummy_counts))
    weighted_f1 = [float(average(matrix, weighted=True)) for matrix in (counts, dummy_counts)]
    return NumericQuestion(
        "Give the macro-F1 of the vendor's model, and of a dummy that always predicts normal.",
        2,
        [macro_f1, dummy_macro_f1],
        "lesson 1, “One number, if you must”",
        {"Those are weighted F1 scores. Macro-F1 weights all classes equally.": weighted_f1},
    )


def _ask_time_only_dummy(rng: np.random.Generator, labels: np.ndarray) -> NumericQuestion:
    period = rng.integers(4, 20)
    lag = rng.integers(1, 4)
    test_rows = np.arange(period, len(labels), period)
    counts = confusion(labels[test_rows], labels[test_rows - lag], len(FAULTS))
    accuracy = np.trace(counts) / counts.sum()
    macro_f1 = float(average(counts))
    return NumericQuestion(
        f"A colleague tests on rows {period}, {2 * period}, {3 * period} and so on, and trains on "
        f"all other rows. A dummy reads no sensor, and predicts for test row `r` the label of "
        f"training row `r - {lag}`. Give its accuracy and its macro-F1 on the test rows.",
        2,
        [accuracy, macro_f1],
        "lesson 2, “Catch it”",
        {"The second value is weighted F1.": [accuracy, float(average(counts, weighted=True))]},
    )


def _ask_gap(rng: np.random.Generator, labels: np.ndarray) -> NumericQuestion:
    test_weeks = np.sort(rng.choice(pump_data.LABELLED_WEEKS, 5, replace=False)).tolist()
    gap = int(rng.integers(DAY // 2, 2 * DAY))
    is_test = np.isin(np.arange(len(labels)) // WEEK, test_weeks)

    def count_training_rows(gap: int) -> list[float]:
        training_labels = labels[~near(is_test, gap)]
        return [len(training_labels), int(np.count_nonzero(training_labels))]

    return NumericQuestion(
        f"Hold out weeks {test_weeks}, where week 0 is the first. Also drop every row that is "
        f"{gap} rows or fewer from a test row. Give the number of labelled rows that are left for "
        "training, and how many of those are faulty.",
        2,
        count_training_rows(gap),
        "lesson 2, “Do it right”",
        {
            "You left no gap.": count_training_rows(0),
            "A row exactly at the gap's distance is dropped too.": count_training_rows(gap - 1),
        },
    )


def _ask_predictions(
    readings: pd.DataFrame, labels: np.ndarray, withheld_labels: np.ndarray
) -> PredictionQuestion:
    features = pump_data.compute_hourly_means(readings)
    return PredictionQuestion(
        "Predict the label of every unlabelled row, in order. The metric is macro-F1. Choose your "
        "features and your model on held-out weeks: a shuffled split will mislead you.",
        3,
        withheld_labels.tolist(),
        "lesson 2, on window features and held-out weeks",
        pump_data.fit_model(features, labels).predict(features[len(labels) :]).tolist(),
    )
