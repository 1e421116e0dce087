"""Checks for lesson 1: scores from a confusion matrix."""

import numpy as np

from cpslib.faults.scores import average, per_class
from cpslib.study.course.feedback import Arguments, Check


def _draw_confusion_matrix(rng: np.random.Generator) -> np.ndarray:
    return rng.integers(1, 7, (3, 3)) + np.diag([rng.integers(5, 9) * 10, 4, 0])


def _compute_precision_and_recall(counts: np.ndarray, fault: int) -> tuple[float, float]:
    return per_class(counts, "precision")[fault], per_class(counts, "recall")[fault]


def _compute_f1_of_means(counts: np.ndarray) -> np.ndarray:
    return 2 / (1 / average(counts, "precision") + 1 / average(counts, "recall"))


def _draw_rates(rng: np.random.Generator) -> Arguments:
    return rng.integers(1, 20) / 100, rng.integers(6, 10) / 10, rng.integers(1, 10) / 100


_COUNTS_WITH_UNPREDICTED_CLASS = np.array([[50, 2, 0], [1, 6, 0], [3, 1, 0]])

precision_and_recall = Check(
    lambda rng: (_draw_confusion_matrix(rng), int(rng.integers(1, 3))),
    _compute_precision_and_recall,
    {
        "The two are swapped. A row of `counts` is a true class, and a column is a predicted "
        "one. Which of them holds all the alarms?": (
            lambda counts, fault: _compute_precision_and_recall(counts, fault)[::-1]
        ),
        "You divide by every row of the data. Divide by the alarms for precision, and by the "
        "faulty rows for recall.": lambda counts, fault: [counts[fault, fault] / counts.sum()] * 2,
        "You score the same class every time. Use `fault`.": (
            lambda counts, fault: _compute_precision_and_recall(counts, 1)
        ),
    },
    {
        "A model may never predict this fault. Its precision is then 0 by convention.": (
            _COUNTS_WITH_UNPREDICTED_CLASS,
            2,
        )
    },
)

macro_f1 = Check(
    lambda rng: (_draw_confusion_matrix(rng),),
    average,
    {
        "That is accuracy, in which every row counts alike. Here every class should.": (
            lambda counts: np.trace(counts) / counts.sum()
        ),
        "That is weighted F1, which the normal class dominates. Weight the classes equally.": (
            lambda counts: average(counts, weighted=True)
        ),
        "You average precision and recall over the classes first. Find each class's F1 first, "
        "and average last.": _compute_f1_of_means,
        "F1 is the harmonic mean of precision and recall, and you took the ordinary one.": (
            lambda counts: (average(counts, "precision") + average(counts, "recall")) / 2
        ),
        "Those are the classes' own F1 scores. Now take their mean.": per_class,
        "You have half of F1. The formula has a factor of 2.": lambda counts: average(counts) / 2,
        "You left out the normal class. It counts like any other.": (
            lambda counts: per_class(counts)[1:].mean()
        ),
    },
    {
        "A class that is never found has an F1 of 0, and still counts in the mean.": (
            _COUNTS_WITH_UNPREDICTED_CLASS,
        )
    },
)

precision_at = Check(
    _draw_rates,
    lambda prevalence, recall, false_rate: 1 / (1 + false_rate / recall * (1 / prevalence - 1)),
    {
        "That would hold if faults were as common as normal rows. Use the first argument.": (
            lambda prevalence, recall, false_rate: recall / (recall + false_rate)
        ),
        "Only normal rows can raise a false alarm. What fraction of the rows are they?": (
            lambda prevalence, recall, false_rate: (
                prevalence * recall / (prevalence * recall + false_rate)
            )
        ),
        "You divide by the false alarms alone. Precision is a fraction of all the alarms.": (
            lambda prevalence, recall, false_rate: (
                prevalence * recall / ((1 - prevalence) * false_rate)
            )
        ),
    },
)
