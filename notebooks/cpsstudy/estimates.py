"""Estimates with bootstrap intervals."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cpslib.faults.scores import interval, resample


class Estimate(NamedTuple):
    """A figure and its 90% interval. In an f-string, all three take the format."""

    value: float
    low: float = np.nan
    high: float = np.nan

    @classmethod
    def from_samples(cls, values: Any) -> Estimate:
        """Summarise `values`: the statistic on the data, then its value in each draw."""
        value, *draws = np.asarray(values, dtype=float)
        return cls(value, *interval(np.array(draws))) if np.isfinite(draws).any() else cls(value)

    def __format__(self, format_spec: str) -> str:
        value, low, high = (format(number, format_spec).replace("-", "−") for number in self)
        if np.isnan(self.low):
            return "undefined" if np.isnan(self.value) else value
        return f"{value} ({low} to {high})" if "+" in format_spec else f"{value} ({low}–{high})"


def bootstrap_counts(counts: np.ndarray) -> np.ndarray:
    """Return the sum of the groups' matrices, then that sum in each draw of whole groups."""
    return np.concatenate([counts.sum(axis=0, keepdims=True), resample(counts)])


def bootstrap_totals(table: pd.DataFrame, groups: Any) -> pd.DataFrame:
    """Return `bootstrap_counts` of the columns of a table whose rows belong to `groups`."""
    sums = table.groupby(np.asarray(groups)).sum().to_numpy(dtype=float)
    return pd.DataFrame(bootstrap_counts(sums[:, None])[:, 0], columns=table.columns)
