"""The two kinds of question, how each is marked, and the answer key that stores them."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

# A prediction earns full marks at this fraction of the reference model's gain over the dummy.
FULL_MARKS_GAIN = 0.8


@dataclass(frozen=True)
class NumericQuestion:
    """A question that earns all of its points if every value is within `tolerance`.

    Attributes:
        text: The question, in Markdown.
        points: Points for a correct answer.
        expected: The correct values.
        review: The lesson and section that the feedback on a wrong answer recommends.
        mistakes: Maps a feedback message to the values that a common mistake produces.
        tolerance: Largest absolute error, for all values or for each one.
    """

    text: str
    points: int
    expected: list[float]
    review: str
    mistakes: dict[str, list[float]] = field(default_factory=dict)
    tolerance: float | list[float] = 0.001

    def mark(self, answer: np.ndarray) -> tuple[int, str]:
        """Return the points and the feedback for an answer of shape (len(expected),)."""
        if self._is_close(answer, self.expected):
            return self.points, "Correct."
        feedback = [f"You answered {_format(answer)}; expected {_format(self.expected)}."]
        for message, values in self.mistakes.items():
            if self._is_close(answer, values):
                feedback.append(message)
        return 0, " ".join([*feedback, f"Review {self.review}."])

    def _is_close(self, answer: np.ndarray, values: list[float]) -> bool:
        return bool((np.abs(answer - values) <= self.tolerance).all())


@dataclass(frozen=True)
class PredictionQuestion:
    """A question that asks for labels which only the answer key holds.

    Attributes:
        text: The question, in Markdown.
        points: Points for reaching `FULL_MARKS_GAIN`. A smaller gain earns proportionally fewer.
        expected: The true labels, where 0 is normal.
        review: The lesson and section that the feedback on a weak prediction recommends.
        reference: The reference model's predicted labels.
        miss_cost: If set, the metric is the cost per 1,000 rows, where a false alarm costs 1.
            Otherwise it is macro-F1.
    """

    text: str
    points: int
    expected: list[int]
    review: str
    reference: list[int]
    miss_cost: float | None = None

    def mark(self, answer: np.ndarray) -> tuple[int, str]:
        """Return the points and the feedback for an answer of shape (len(expected),)."""
        max_label = max(self.expected)
        if not np.isin(answer, range(max_label + 1)).all():
            return 0, f"Each prediction must be an integer label from 0 to {max_label}."
        score = self._compute_score(answer.astype(int))
        dummy_score = self._compute_score(np.zeros(len(answer), dtype=int))
        reference_score = self._compute_score(np.array(self.reference))
        target_score = dummy_score + FULL_MARKS_GAIN * (reference_score - dummy_score)
        progress = (score - dummy_score) / (target_score - dummy_score)
        points = int(self.points * np.clip(progress, 0, 1))
        metric = "macro-F1" if self.miss_cost is None else "cost per 1,000 rows"
        feedback = (
            f"Your {metric} is {score:.3f}. Always predicting normal gives {dummy_score:.3f}, "
            f"and full marks need {target_score:.3f}."
        )
        return points, feedback if points == self.points else f"{feedback} Review {self.review}."

    def _compute_score(self, y_pred: np.ndarray) -> float:
        y_true = np.array(self.expected)
        if self.miss_cost is None:
            return f1_score(y_true, y_pred, average="macro")
        return compute_cost(y_true, y_pred, self.miss_cost)


type Question = NumericQuestion | PredictionQuestion


@dataclass(frozen=True)
class Assignment:
    """One student's version of one week's assignment. `introduction` describes `data`."""

    title: str
    introduction: str
    data: pd.DataFrame
    questions: list[Question]


def compute_cost(y_true: np.ndarray, y_pred: np.ndarray, miss_cost: float) -> float:
    """Return the cost per 1,000 rows of binary predictions, where a false alarm costs 1."""
    return 1000 * float(np.mean(y_pred > y_true) + miss_cost * np.mean(y_pred < y_true))


def serialize_key(questions: list[Question]) -> str:
    """Return the questions as JSON, one on each line, so that a teacher can read them."""
    lines = [
        json.dumps(asdict(question), default=lambda array: array.tolist()) for question in questions
    ]
    return "[\n" + ",\n".join(lines) + "\n]\n"


def read_key(path: Path) -> list[Question]:
    """Read the questions that `serialize_key` wrote."""
    try:
        return [
            PredictionQuestion(**fields) if "reference" in fields else NumericQuestion(**fields)
            for fields in json.loads(path.read_bytes())
        ]
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path} is not a valid answer key: {error}") from None


def _format(values: np.ndarray | list[float]) -> str:
    return ", ".join(f"{value:.6g}" for value in values)
