"""Compare detectors across window lengths, and name the best length or a tie."""

from collections.abc import Mapping

import pandas as pd

from cpslib.drift.ikasl import MIN_WINDOW
from cpslib.formatting import join_words
from cpsstudy.drift.outcome_tables import sample_outcome_scores
from cpsstudy.drift.stream_datasets import StreamDataset
from cpsstudy.estimates import Estimate

ALARM_WINDOWS = 3  # IKASL raises an alarm up to this many windows after a change


def get_default_lengths(dataset: StreamDataset) -> list[int]:
    """Return window lengths from a sixth of the paper's window up to the whole of it."""
    return sorted({max(dataset.paper_window * sixths // 6, MIN_WINDOW) for sixths in (1, 2, 4, 6)})


def get_default_tolerance(dataset: StreamDataset, window_lengths: list[int]) -> int:
    """Return one tolerance for all `window_lengths`, which the longest has time to meet."""
    return max(dataset.tolerance, ALARM_WINDOWS * max(window_lengths))


def count_alarms(outcomes: pd.DataFrame) -> dict[str, int]:
    """Count the alarms that are on time, late and false, and the changes without any alarm."""
    is_change = outcomes.true_kind.notna()
    has_delay = outcomes.delay.notna()
    late_count = int((~is_change & has_delay).sum())
    return {
        "On time": int((is_change & has_delay).sum()),
        "Late": late_count,
        "False": int((~is_change & ~has_delay).sum()),
        "Never found": int((is_change & ~has_delay).sum()) - late_count,
    }


def find_best_lengths(outcomes: Mapping[int, pd.DataFrame]) -> list[int]:
    """Return the length with the highest F1, followed by the lengths that tie with it.

    A length ties if the interval of the paired difference in F1 includes zero.
    """
    f1 = {length: sample_outcome_scores(table).f1 for length, table in outcomes.items()}
    best = max(f1, key=lambda length: f1[length].iloc[0])
    others = [length for length in f1 if length != best]
    return [best, *(n for n in others if not Estimate.from_samples(f1[best] - f1[n]).low > 0)]


def describe_best_length(
    detector: str, outcomes: Mapping[int, pd.DataFrame], dummy_outcomes: pd.DataFrame
) -> str:
    """Return sentences that name the best window length of `detector`, or a tie.

    Args:
        detector: The detector's name.
        outcomes: Its table of outcomes for each window length.
        dummy_outcomes: The dummy's table of outcomes, with the same scoring.
    """
    best, *tied = find_best_lengths(outcomes)
    f1 = sample_outcome_scores(outcomes[best]).f1
    score = f"{f1.iloc[0]:.2f}"
    if not Estimate.from_samples(f1 - sample_outcome_scores(dummy_outcomes).f1).low > 0:
        return (
            f"{detector} has no best length, because its highest F1 ({score}, at {best} rows) "
            "is not clearly above the dummy's."
        )
    if len(outcomes) == 1:
        return f"{detector} has an F1 of {score} at {best} rows, the only length tried."
    if tied:
        lengths = join_words(sorted([best, *tied]))
        return f"For {detector}, windows of {lengths} rows tie, with an F1 of up to {score}."
    return f"For {detector}, the best window has {best} rows, with an F1 of {score}."
