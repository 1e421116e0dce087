"""The tables of Wu et al. in the paper's layout, with our figures beside the paper's."""

import numpy as np
import pandas as pd

from cpsstudy.estimates import Estimate
from cpsstudy.imbalance import grid, wu

METRIC_NAMES = {"precision": "Precision", "recall": "Recall", "f1": "F1"}


def make_table_1(row_counts: np.ndarray) -> pd.DataFrame:
    """Return each class's percentage of the rows, from plant 1's `row_counts` by class."""
    percentages = {"Ours": 100 * row_counts / row_counts.sum(), "Paper": 100 * wu.CLASS_FRACTIONS}
    return pd.DataFrame({"Class": grid.CLASS_NAMES} | percentages)


def make_table_3(results: pd.DataFrame) -> pd.DataFrame:
    """Return each method's weighted scores in percent, averaged over the window lengths."""
    rows = {}
    for method, runs in results.groupby("method", sort=False):
        row = {}
        for metric, name in METRIC_NAMES.items():
            row[f"{name}, ours"] = format_percentage(runs, metric)
            row[f"{name}, paper"] = 100 * wu.SCORES[metric].get(method, np.nan)
        rows[method] = row
    order = dict.fromkeys(method for method in [*wu.SCORES.index, *rows] if method in rows)
    return pd.DataFrame([{"Method": method} | rows[method] for method in order])


def make_table_4(results: pd.DataFrame) -> pd.DataFrame:
    """Return each method's weighted F1 and recall in percent, at each window length."""
    rows = []
    for method, method_runs in results.groupby("method", sort=False):
        for metric in ("f1", "recall"):
            row: dict[str, object] = {"Score": f"{METRIC_NAMES[metric]} ({method})"}
            for length, runs in method_runs.groupby("window_length"):
                reported = wu.SCORES_BY_LENGTH[metric].get((method, length), np.nan)
                row[f"{length}, ours"] = format_percentage(runs, metric)
                row[f"{length}, paper"] = 100 * reported
            rows.append(row)
    return pd.DataFrame(rows).dropna(axis="columns", how="all")


def format_percentage(runs: pd.DataFrame, metric: str) -> str:
    """Format a weighted score in percent. F1 also gets its interval, and any dagger."""
    if metric != "f1":
        return f"{100 * runs.groupby('window_length')[f'weighted_{metric}'].mean().mean():.1f}"
    f1 = Estimate.from_samples(100 * grid.bootstrap_f1(runs, weighted=True))
    return f"{f1:.1f}" + ("†" if len(grid.select_unlearned_runs(runs)) else "")
