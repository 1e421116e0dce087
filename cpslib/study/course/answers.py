"""Record an answer in a graded assignment, where `cpslib grade` will find it."""

from typing import Any

import numpy as np
from IPython.display import display

METADATA_KEY = "cpslib_answer"


def submit(question_number: int, answer: Any, size: int) -> None:
    """Record an answer in the cell's output, or print why its format is wrong.

    The answer is not marked here. If a question is submitted twice, the last answer counts.

    Args:
        question_number: Number of the question, from 1.
        answer: A number, or a sequence or array of numbers.
        size: Number of values that the question asks for.
    """
    try:
        values = convert_answer(answer, size)
    except ValueError as error:
        print(f"Question {question_number} is not recorded: {error}")
        return
    preview = ", ".join(f"{value:.6g}" for value in values[:6])
    if size > 6:
        preview += f", … ({size:,} values)"
    display(
        {"text/plain": f"Question {question_number} is recorded: {preview}"},
        metadata={METADATA_KEY: {str(question_number): values.tolist()}},
        raw=True,
    )


def convert_answer(answer: Any, size: int) -> np.ndarray:
    """Convert an answer to a flat array of floats.

    Args:
        answer: A number, or a sequence or array of numbers.
        size: Required number of values.

    Returns:
        The values, shape (size,).

    Raises:
        ValueError: If `answer` is not `size` finite numbers.
    """
    if answer is None:
        raise ValueError("there is no answer.")
    try:
        values = np.asarray(answer, dtype=float).ravel()
    except (TypeError, ValueError, OverflowError):
        raise ValueError("the answer must be a number, or a flat sequence of numbers.") from None
    if values.size != size:
        raise ValueError(f"the answer must have length {size:,}; got {values.size:,}.")
    if not np.isfinite(values).all():
        raise ValueError("the answer contains NaN or infinity.")
    return values
