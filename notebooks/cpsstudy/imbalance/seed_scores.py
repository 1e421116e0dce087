"""Macro-F1 averaged over seeds, with intervals from whole weeks or whole people."""

from collections.abc import Sequence

import numpy as np

from cpslib.faults.scores import Classes, average, per_class
from cpsstudy.estimates import Estimate, bootstrap_counts
from cpsstudy.records import Record


class SeedScores:
    """One model's macro-F1 on one test set, from a record for each seed.

    Args:
        records: The records, whose results hold stacks of confusion matrices.
        key: The result's key for that stack.
        classes: The class codes to average over. By default all that occur.
    """

    def __init__(
        self, records: Sequence[Record], key: str = "weekly", classes: Classes = None
    ) -> None:
        self.records = list(records)
        stacks = [np.array(record.result[key]) for record in records]
        scores = np.array([average(bootstrap_counts(stack), classes=classes) for stack in stacks])
        self.per_seed = scores[:, 0].tolist()
        self.draws = scores.mean(axis=0)
        self.estimate = Estimate.from_samples(self.draws)
        self.f1, self.low, self.high = self.estimate
        self.per_class = np.mean([per_class(stack.sum(axis=0)) for stack in stacks], axis=0)

    def __str__(self) -> str:
        return f"{self.estimate:.2f}"

    def format_difference(self, other: SeedScores) -> str:
        """Format the lead over `other`, with a paired interval: both resample the same weeks."""
        return f"{Estimate.from_samples(self.draws - other.draws):+.2f}"

    def describe_difference(self, other: SeedScores) -> str:
        """Describe the lead over `other` in words. It is clear if its interval excludes zero."""
        _, low, high = Estimate.from_samples(self.draws - other.draws)
        if low > 0 or high < 0:
            return "clearly ahead of" if low > 0 else "clearly behind"
        return "not clearly different from"
