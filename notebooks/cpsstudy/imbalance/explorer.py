"""The runs that the score explorer offers, and what it shows of each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cpslib.faults.splits import LEAKY_PROTOCOLS
from cpsstudy.imbalance import grid, plans

MENU_COLUMNS = ["data", "method", "window_length", "split", "size"]


def collect_explorer_results(config: plans.GridConfig, methods: Sequence[str]) -> pd.DataFrame:
    """Return the chapters' runs, with one name for `weeks` on all data, and a column `size`."""
    length_methods = [method for method in methods if method in plans.LENGTH_COMPARISON_METHODS]
    runs = plans.plan_split_comparison(config, methods)
    runs += config.plan(methods, "paper", every_length=True)
    runs += config.plan(length_methods, "weeks", every_length=True)
    runs += config.plan_references("paper", "weeks")
    if config.is_recorded:  # otherwise these would be computed, on data that was not requested
        recorded = plans.plan_benchmarks(config, plans.BENCHMARK_METHODS)
        recorded += plans.plan_authors_budget(plans.AUTHORS_BUDGET_CONFIG, ["wLRCL-D"])
        runs += [run for run in recorded if run.method in methods]
    results = grid.run_grid(runs)
    results.loc[results.protocol == "weeks", "split"] = "Held out"
    results["size"] = results.effort.map(plans.SIZE_NAMES)
    return results


def describe_leak(runs: pd.DataFrame) -> str:
    """Say which test labels reach training in the `runs` of one method under one split."""
    if runs.protocol.iloc[0] not in LEAKY_PROTOCOLS:
        return "none"
    if runs.method.iloc[0] == "Always-normal":
        return "the split leaks, but this dummy uses no label"
    if fraction := runs.fault_leak.mean():
        return f"trained on {fraction:.0%} of the test faults' labels"
    return "trained on the labels of the test faults' neighbours"


def summarize_runs(choice: tuple[Any, ...], runs: pd.DataFrame) -> dict[str, Any]:
    """Return the explorer's values for one `choice` of `MENU_COLUMNS`, over its seeds."""
    recall = grid.compute_class_scores(runs, "recall")
    precision = grid.compute_class_scores(runs, "precision")
    scores = np.column_stack([recall, precision, grid.compute_class_scores(runs)])
    return {
        "choice": list(map(str, choice)),
        "macro": runs.macro_f1.mean(),
        "figures": {
            "Trainings": str(runs.fold_counts.map(len).sum()),
            "Macro-F1": grid.format_f1(runs).replace("†", ", did not learn"),
            "Weighted F1": f"{grid.estimate_f1(runs, weighted=True):.2f}",
            "Leak": describe_leak(runs),
        },
        "counts": runs.counts.sum().tolist(),
        "scores": [["–" if np.isnan(score) else f"{score:.2f}" for score in row] for row in scores],
        "scored": np.unique(np.concatenate(list(runs.classes))).tolist(),
    }
