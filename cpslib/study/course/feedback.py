"""Test a student's function, and name the likely mistake if it is wrong."""

import textwrap
import traceback
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from inspect import signature
from typing import Any

import numpy as np

Function = Callable[..., Any]
Arguments = tuple[Any, ...]
TRIAL_COUNT = 30


@dataclass(frozen=True)
class Check:
    """A test of one exercise. Calling it prints feedback, and returns whether the function passes.

    Attributes:
        draw: Returns random arguments, small enough to work through by hand.
        expected: The reference implementation.
        mistakes: Maps a feedback message to an implementation that makes that mistake.
        corners: Maps a feedback message to the arguments of a corner case.
    """

    draw: Callable[[np.random.Generator], Arguments]
    expected: Function
    mistakes: dict[str, Function]
    corners: dict[str, Arguments] = field(default_factory=dict)

    def __call__(self, function: Function) -> bool:
        feedback = self.get_feedback(function)
        verdict = f"✗ Not yet. {feedback}" if feedback else "✓ Right, on every input tried."
        print("\n".join(textwrap.fill(line, 78) for line in verdict.splitlines()))
        return not feedback

    def get_feedback(self, function: Function) -> str:
        """Compare `function` with `expected` on seeded random cases, then on the corner cases.

        Args:
            function: The student's implementation.

        Returns:
            A message about the first case that fails, or "" if all pass.
        """
        if not callable(function):
            return "Give the check the function itself, without calling it."
        rng = np.random.default_rng(0)
        cases = [self.draw(rng) for _ in range(TRIAL_COUNT)]
        results = [_call_safely(function, case) for case in cases]
        for case, actual in zip(cases, results, strict=True):
            expected = self.expected(*case)
            if not _is_close(actual, expected):
                message = self._diagnose(cases, results, actual, expected)
                return message + _format_example(function, case, actual, expected)
        for message, case in self.corners.items():
            actual = _call_safely(function, case)
            expected = self.expected(*case)
            if not _is_close(actual, expected):
                return f"Almost. {message}{_format_example(function, case, actual, expected)}"
        return ""

    def _diagnose(
        self, cases: list[Arguments], results: list[Any], actual: Any, expected: Any
    ) -> str:
        if isinstance(actual, NotImplementedError):
            return "Replace the line `raise NotImplementedError`, run that cell, then this one."
        if isinstance(actual, Exception):
            frames = traceback.extract_tb(actual.__traceback__)[1:]
            location = f" at `{frames[0].line}`" if frames and frames[0].line else ""
            return f"Your function stopped{location} with {type(actual).__name__}: {actual}"
        if actual is None:
            return "Your function returns nothing. Does it end with `return`?"
        if (values := _to_float_array(actual)) is None:
            return "Return numbers, in the form that the docstring describes."
        for message, mistake in self.mistakes.items():
            mistaken_results = (_call_safely(mistake, case) for case in cases)
            if all(map(_is_close, results, mistaken_results)):
                return message
        if all(_is_close(result, actual) for result in results):
            return "Your function gives the same answer whatever it is given. Use its arguments."
        if values.shape != np.shape(expected):
            return (
                f"Your result is {_format_shape(values.shape)}, "
                f"and should be {_format_shape(np.shape(expected))}."
            )
        return "Work through this case by hand, and compare each step with your code."


def _call_safely(function: Function, case: Arguments) -> Any:
    """Return the function's result or its exception. It gets copies, which it may modify."""
    try:
        with np.errstate(all="ignore"):
            return function(*deepcopy(case))
    except Exception as error:
        return error


def _to_float_array(value: Any) -> np.ndarray | None:
    try:
        return None if value is None else np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        return None


def _is_close(first: Any, second: Any) -> bool:
    first_array = _to_float_array(first)
    second_array = _to_float_array(second)
    if first_array is None or second_array is None or first_array.shape != second_array.shape:
        return False
    return np.allclose(first_array, second_array, atol=1e-6, equal_nan=True)


def _format_shape(shape: tuple[int, ...]) -> str:
    return f"of shape {shape}" if shape else "one number"


def _format_example(function: Function, case: Arguments, actual: Any, expected: Any) -> str:
    if actual is None or isinstance(actual, NotImplementedError):
        return ""
    names = [*signature(function).parameters, *["?"] * len(case)]
    lines = [f"{name} = {_format_value(value)}" for name, value in zip(names, case, strict=False)]
    lines.append(f"should give {_format_value(expected)}")
    if not isinstance(actual, Exception):
        lines.append(f"yours gives {_format_value(actual)}")
    return "".join(f"\n    {line}" for line in lines)


def _format_value(value: Any) -> str:
    if (array := _to_float_array(value)) is None:
        return repr(value)
    text = np.array2string(array, separator=", ", formatter={"all": "{:.4g}".format})
    return " ".join(text.split())
