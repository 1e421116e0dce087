"""The table and the sentences that report `IKASLAblation` records."""

from collections.abc import Sequence

import pandas as pd

from cpslib.formatting import join_words
from cpsstudy.drift.ikasl_variants import COMPLETE, SHUFFLED, VARIANTS
from cpsstudy.drift.outcome_tables import sample_scores
from cpsstudy.estimates import Estimate
from cpsstudy.records import Record

_RULE_NAMES = {"peak": "paper's rule", "adaptive": "our rule"}
_PARTS = {"No k-means": "k-means", "No growing maps": "the maps", "No forgetting": "forgetting"}


def estimate_variant(ablation: Record, variant: str) -> tuple[float, Estimate]:
    """Return the F1 of `variant`, and its paired difference from the complete detector's."""
    f1, complete_f1 = (
        sample_scores(ablation.result["counts"][name], ablation.result["users"]).f1
        for name in (variant, COMPLETE)
    )
    return f1.iloc[0], Estimate.from_samples(f1 - complete_f1)


def tabulate_ablations(ablations: Sequence[Record]) -> pd.DataFrame:
    """Return a row for each variant and a column for each record, with arrows for clear changes."""
    table = pd.DataFrame(index=pd.Index(VARIANTS, name="Change"))
    for ablation in ablations:
        cells = {}
        for variant in ablation.result["counts"]:
            f1, difference = estimate_variant(ablation, variant)
            arrow = " ↑" if difference.low > 0 else " ↓" if difference.high < 0 else ""
            cells[variant] = f"{f1:.2f}{arrow}"
        experiment = ablation.experiment
        heading = f"{experiment.stream_dataset.name}, {_RULE_NAMES[experiment.rule]}"
        table[heading] = pd.Series(cells)
    return table


def describe_shuffled_control(ablation: Record) -> str:
    """Return the cause of the errors that the shuffled control supports, if it supports one."""
    f1, difference = estimate_variant(ablation, SHUFFLED)
    if difference.low > 0:
        return (
            "Some errors arise because the readings also vary within an activity: with each "
            f"activity's rows shuffled, F1 rises to {f1:.2f}."
        )
    return (
        "We found no cause for its errors. With each activity's rows shuffled, F1 is "
        f"{f1:.2f}, which is not clearly higher."
    )


def describe_paper_parts(ablation: Record) -> str:
    """Return sentences that say which of the paper's three parts clearly raise F1."""
    helpful: list[str] = []
    others: list[str] = []
    for variant, part in _PARTS.items():
        _, difference = estimate_variant(ablation, variant)
        (helpful if difference.high < 0 else others).append(part)
    sentences = []
    if helpful:
        sentences.append(f"Removing {join_words(helpful, 'or')} clearly lowers F1.")
    if others:
        sentences.append(f"Removing {join_words(others, 'or')} does not clearly lower it.")
    return " ".join(sentences)
