"""Assignment 2, on lessons 3 and 4: rebalancing, thresholds and LRCL."""

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from cpscli.course.assignments import pump_data
from cpscli.course.assignments.questions import (
    Assignment,
    NumericQuestion,
    PredictionQuestion,
    compute_cost,
)
from cpslib.study.course.pump import FAULTS

BLOCKAGE = FAULTS.index("blockage")


def make_assignment(rng: np.random.Generator) -> Assignment:
    """Draw one student's data and questions."""
    readings, labels, withheld_labels = pump_data.simulate_weeks(rng)
    is_blocked = labels == BLOCKAGE
    kept_fraction = int(rng.integers(3, 13)) / 100
    miss_cost = int(rng.integers(6, 16))
    is_kept = is_blocked | (rng.random(len(labels)) < kept_fraction)
    sensors = readings[["flow", "pressure"]][: len(labels)]
    model = pump_data.fit_model(sensors[is_kept], is_blocked[is_kept])
    risk = model.predict_proba(sensors)[:, 1].round(5)
    return Assignment(
        "Rebalancing and LRCL",
        f"{pump_data.DESCRIPTION} `risk` is a model's probability of a blockage. The model was "
        f"trained on all blocked rows and a random {kept_fraction:.0%} of the others. A false "
        f"alarm costs 1, and a missed blocked row costs {miss_cost}.",
        pump_data.make_table(readings, label=labels, risk=risk),
        [
            _ask_class_weights(labels),
            _ask_ranking_scores(is_blocked, risk),
            _ask_cost(is_blocked, risk, kept_fraction, miss_cost),
            _ask_shapes(rng),
            _ask_alarms(readings, is_blocked, withheld_labels == BLOCKAGE, miss_cost),
        ],
    )


def _ask_class_weights(labels: np.ndarray) -> NumericQuestion:
    weights = len(labels) / np.bincount(labels)
    return NumericQuestion(
        "Give the weight that wLRCL's loss would give to each of the classes 0 to 3.",
        1,
        weights.tolist(),
        "lesson 3, “Change the loss”",
        {"That is scikit-learn's rule, which also divides by 4.": (weights / 4).tolist()},
    )


def _ask_ranking_scores(is_blocked: np.ndarray, risk: np.ndarray) -> NumericQuestion:
    def compute_scores(ranking: np.ndarray) -> list[float]:
        return [roc_auc_score(is_blocked, ranking), average_precision_score(is_blocked, ranking)]

    return NumericQuestion(
        "How well does `risk` rank blocked rows above all others? Give the area under its ROC "
        "curve, and its average precision.",
        2,
        compute_scores(risk),
        "lesson 3, “ROC or precision–recall?”",
        {"You applied a threshold first. Score the probabilities.": compute_scores(risk > 0.5)},
    )


def _ask_cost(
    is_blocked: np.ndarray, risk: np.ndarray, kept_fraction: float, miss_cost: int
) -> NumericQuestion:
    corrected_risk = kept_fraction * risk / (kept_fraction * risk + 1 - risk)
    threshold = 1 / (1 + miss_cost)

    def compute_answer(probabilities: np.ndarray) -> list[float]:
        return [threshold, compute_cost(is_blocked, probabilities > threshold, miss_cost)]

    return NumericQuestion(
        "Correct `risk` for the under-sampling. Give the threshold on the corrected probability "
        "that follows from the two costs, and the cost per 1,000 rows of raising an alarm above "
        "it.",
        2,
        compute_answer(corrected_risk),
        "lesson 3, exercise 3 and “Let the costs choose”",
        {"You did not correct the probabilities.": compute_answer(risk)},
    )


def _ask_shapes(rng: np.random.Generator) -> NumericQuestion:
    window_length = int(rng.integers(20, 61))
    step = int(rng.integers(2, 7))
    kernel_size = int(rng.choice([3, 5, 7]))
    hidden_size = int(rng.integers(8, 33))
    sample_rows = window_length + 19 * step
    code_size = (window_length - 2 * (kernel_size - 1)) * hidden_size
    one_layer_code_size = (window_length - (kernel_size - 1)) * hidden_size
    return NumericQuestion(
        f"An LRCL like lesson 4's reads samples of 20 windows. A window has {window_length} rows, "
        f"and the step is {step}. Both convolutions have kernels of {kernel_size} rows, and the "
        f"inner LSTM has {hidden_size} outputs at each row. Give the number of rows that a sample "
        "spans, and the number of values in one window's code.",
        2,
        [sample_rows, code_size],
        "lesson 4, “The input” and “From a window to a code”",
        {
            "There are only 19 steps between 20 windows.": [sample_rows + step, code_size],
            "Both convolutions shorten the window.": [sample_rows, one_layer_code_size],
        },
    )


def _ask_alarms(
    readings: pd.DataFrame, is_blocked: np.ndarray, withheld_is_blocked: np.ndarray, miss_cost: int
) -> PredictionQuestion:
    features = pump_data.compute_hourly_means(readings)
    model = pump_data.fit_model(features, is_blocked)
    probabilities = model.predict_proba(features[len(is_blocked) :])[:, 1]
    return PredictionQuestion(
        "For every unlabelled row, in order, give 1 to raise a blockage alarm and 0 otherwise. "
        "Train your own model. The metric is the cost per 1,000 rows, so lower is better.",
        3,
        withheld_is_blocked.astype(int).tolist(),
        "lesson 3, “Let the costs choose”, and average the readings over a window as in lesson 2",
        (probabilities > 1 / (1 + miss_cost)).astype(int).tolist(),
        miss_cost,
    )
