"""A change as it is reported: which columns changed, and from what value to what value."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

MIN_PEAK_VARIANCE_FRACTION = 0.2  # for a spectral peak to be reported as a period
# The smallest differences that count as a clear change of each aspect.
MIN_LEVEL_CHANGE = 0.5  # standard deviations
MIN_SPREAD_RATIO = 1.4
MIN_CORRELATION_CHANGE = 0.3
MIN_PERIOD_RATIO = 1.1
FFT_PADDING_FACTOR = 8
TINY = 1e-300


@dataclass
class ColumnChange:
    """The change of one aspect of one column.

    Attributes:
        column: The column's name.
        description: For example ``"level from 40.0 to 48.0"``.
        partner: The other column, if a correlation changed.
        is_clear: Whether the difference is large enough to be reported on its own.
        is_counter: Whether the description refers to the column's increments.
        removed_cycle: ``"daily"`` or ``"weekly"``, if a cycle was subtracted from the level.
    """

    column: str
    description: str
    partner: str | None = None
    is_clear: bool = True
    is_counter: bool = False
    removed_cycle: str | None = None


@dataclass
class ChangeEvent:
    """One output row. `alarm` and `onset` are row indices in the stream.

    `timestamps` holds the times of the alarm and the onset, or their line numbers without times.
    """

    alarm: int
    onset: int
    kind: str
    column_changes: list[ColumnChange]
    magnitude: float = np.inf
    concept: int = 0
    timestamps: Any = field(default=None, repr=False)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(change.column for change in self.column_changes))

    @property
    def description(self) -> str:
        """The text of the output column `what`."""
        parts = []
        described_pairs: set[tuple[str | None, str | None]] = set()  # a correlation appears once
        for column in self.columns:
            changes = [
                change
                for change in self.column_changes
                if change.column == column and (change.partner, column) not in described_pairs
            ]
            described_pairs |= {(column, change.partner) for change in changes}
            if changes:
                subject = f"increments of {column}" if changes[0].is_counter else column
                parts.append(f"{subject}: {', '.join(change.description for change in changes)}")
        description = "; ".join(parts)
        if self.kind == "gradual":
            description += " so far"
        if cycles := {change.removed_cycle for change in self.column_changes} - {None}:
            description += f", with the {'weekly' if 'weekly' in cycles else 'daily'} cycle removed"
        return description


def describe_column_change(
    before: np.ndarray, after: np.ndarray, names: list[str], column: int, aspects: Sequence[str]
) -> list[ColumnChange]:
    """Describe how one column differs between two segments of rows.

    Args:
        before: Rows before the change, shape (n_rows, n_columns).
        after: Rows after the change, with the same columns.
        names: The names of the columns.
        column: The index of the column to describe.
        aspects: Of "level", "spread", "rhythm" and "correlation". If empty, those that differ.
    """
    name = names[column]
    old = before[~np.isnan(before[:, column]), column]
    new = after[~np.isnan(after[:, column]), column]
    if len(old) < 2 or len(new) < 2:  # a state of format 1 has no rows
        return [ColumnChange(name, f"level now {new.mean():.6g}" if len(new) else "changed")]

    old_level = old.sum() / len(old)
    new_level = new.sum() / len(new)
    old = old - old_level
    new = new - new_level
    spreads = math.sqrt(old @ old / len(old)), math.sqrt(new @ new / len(new))
    is_clear = {
        "level": abs(new_level - old_level) > MIN_LEVEL_CHANGE * sum(spreads) / 2,
        "spread": max(spreads) > MIN_SPREAD_RATIO * min(spreads),
    }
    changes = []
    for aspect in aspects or [aspect for aspect in is_clear if is_clear[aspect]] or ["correlation"]:
        if aspect in is_clear:
            values = (old_level, new_level) if aspect == "level" else spreads
            description = f"{aspect} {format_from_to(*values)}"
            changes.append(ColumnChange(name, description, is_clear=bool(is_clear[aspect])))
        elif aspect == "correlation" and len(names) > 1:
            changes.append(_describe_correlation(before, after, names, column))
        else:
            changes.append(_describe_rhythm(old, new, name))
    return changes


def find_step_index(values: np.ndarray) -> int:
    """Return the split index that minimises the squared error of two constant segments."""
    rows = np.flatnonzero(~np.isnan(values))
    if len(rows) < 2:
        return 0
    sums = (values[rows] - values[rows].mean()).cumsum()[:-1]
    sizes = np.arange(1, len(rows))
    return int(rows[1 + np.argmax(sums**2 / (sizes * sizes[::-1]))])


def format_from_to(old: float, new: float) -> str:
    """Format two values with at least three digits, and enough to show their difference."""
    decimal_places = count_decimal_places([old, new])
    return f"from {old:.{decimal_places}f} to {new:.{decimal_places}f}"


def count_decimal_places(numbers: Sequence[float]) -> int:
    """Return the decimal places needed to show `numbers` and their range."""
    magnitude = max(map(abs, numbers)) or 1
    resolution = min(magnitude / 100, (max(numbers) - min(numbers)) / 3 or magnitude)
    return min(max(-math.floor(math.log10(resolution)), 0), 15)


def _describe_correlation(
    before: np.ndarray, after: np.ndarray, names: list[str], column: int
) -> ColumnChange:
    old = _compute_correlations(before, column)
    new = _compute_correlations(after, column)
    partner = int(abs(old - new).argmax())
    return ColumnChange(
        names[column],
        f"correlation with {names[partner]} from {old[partner]:.2f} to {new[partner]:.2f}",
        names[partner],
        is_clear=bool(abs(old[partner] - new[partner]) > MIN_CORRELATION_CHANGE),
    )


def _compute_correlations(rows: np.ndarray, column: int) -> np.ndarray:
    """Return the correlation of `column` with each other column, and 0 for itself."""
    is_valid = ~np.isnan(rows)
    means = np.nansum(rows, axis=0) / np.maximum(is_valid.sum(axis=0), 1)
    centred = np.where(is_valid, rows - means, 0)
    norms = np.linalg.norm(centred, axis=0)
    correlations = centred[:, column] @ centred / np.maximum(norms * norms[column], TINY)
    correlations[column] = 0
    return correlations


def _describe_rhythm(old: np.ndarray, new: np.ndarray, name: str) -> ColumnChange:
    """Compare two centred segments by period if both have one, and else by autocorrelation."""
    periods = []
    autocorrelations = []
    min_frequency = 2 * FFT_PADDING_FACTOR  # at least two repetitions in the segment
    for segment in (old, new):
        energy = max(segment @ segment, TINY)
        fft_size = FFT_PADDING_FACTOR * len(segment)
        power = abs(np.fft.rfft(segment, fft_size)[min_frequency:]) ** 2
        if len(power) and 2 * power.max() / len(segment) > MIN_PEAK_VARIANCE_FRACTION * energy:
            periods.append(fft_size / (min_frequency + power.argmax()))
        autocorrelations.append(segment[1:] @ segment[:-1] / energy)
    if len(periods) == 2 and max(periods) > MIN_PERIOD_RATIO * min(periods):
        return ColumnChange(name, f"rhythm (period) {format_from_to(*periods)} rows")
    return ColumnChange(
        name,
        f"rhythm (autocorrelation) {format_from_to(*autocorrelations)}",
        is_clear=bool(np.ptp(autocorrelations) > MIN_CORRELATION_CHANGE),
    )
