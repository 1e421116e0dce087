"""The rule that decides which label means "no fault"."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

# In order of precedence. Labels are compared in lower case, without punctuation or spaces.
NORMAL_LABELS = ("normal", "healthy", "ok", "no fault", "fault free", "nominal", "good", "fine")
# These mean normal in a column such as `is_faulty`, and a fault in a column such as `passed`.
NEGATIVE_LABELS = ("none", "false", "no", "0")
DOMINANCE_RATIO = 3  # a dominant class has this many times the rows of any other class


class AmbiguousNormalClassError(ValueError):
    """Neither the labels nor their counts identify the normal class.

    Attributes:
        reason: The cause, as a sentence that names no argument, for callers with their own advice.
    """

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.reason} Pass the label that means no fault as normal."


def find_normal_class(
    labels: Sequence[Any] | np.ndarray,
    counts: Sequence[int] | np.ndarray,
    normal: Any = None,
    unlabelled_count: int = 0,
) -> int:
    """Return the index of the class that means no fault.

    It is the first of these that exists: `normal`; a label in `NORMAL_LABELS`; a label in
    `NEGATIVE_LABELS`, unless another class is dominant; the dominant class.

    Args:
        labels: The distinct labels, shape (n_classes,).
        counts: Row count per label, shape (n_classes,).
        normal: The normal label, if the caller knows it.
        unlabelled_count: Rows without a label. A dominant class must outnumber them too, because
            some logs leave the label blank on normal rows.

    Returns:
        An index into `labels`.

    Raises:
        ValueError: If `normal` is not among `labels`.
        AmbiguousNormalClassError: If the rule finds no class, or two.

    Example:
        >>> find_normal_class(["good", "leak"], [30, 70])
        0
    """
    values = np.asarray(labels, dtype=object).tolist()
    if normal is not None:
        if normal not in values:
            raise ValueError(f"normal={normal!r} is not among the labels {values!r:.200}.")
        return values.index(normal)
    if (named := _find_first_match(values, NORMAL_LABELS)) is not None:
        return named

    largest = int(np.argmax(counts))
    runner_up_count = np.delete(counts, largest).max(initial=unlabelled_count)
    is_dominant = counts[largest] >= DOMINANCE_RATIO * runner_up_count
    negative = _find_first_match(values, NEGATIVE_LABELS)
    if negative is None and is_dominant:
        return largest
    if negative is not None and (negative == largest or not is_dominant):
        return negative

    if negative is not None:
        cause = f"The label {values[negative]!r} suggests no fault, but"
    elif runner_up_count == unlabelled_count:
        cause = f"{unlabelled_count:,} rows have no label, and may be the normal ones, while"
    else:
        cause = "No label says so, no class clearly outnumbers the others, and"
    raise AmbiguousNormalClassError(
        f"It is unclear which class is normal. {cause} the most frequent label, "
        f"{values[largest]!r:.60}, has {counts[largest]:,} of {sum(counts):,} labelled rows."
    )


def _find_first_match(labels: list[Any], names: Sequence[str]) -> int | None:
    """Return the index of the label that matches the earliest of `names`, if any does."""
    keys = [_normalize_label(label) for label in labels]
    return next((keys.index(key) for key in map(_normalize_label, names) if key in keys), None)


def _normalize_label(label: Any) -> str:
    return re.sub(r"[\W_]", "", str(label).lower().removesuffix(".0"))
