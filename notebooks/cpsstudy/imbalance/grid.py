"""Grids of fault runs: a table with a row for each run, and the scores computed from it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from cpslib.faults.methods import make_model
from cpslib.faults.scores import Classes, Metric, average, per_class
from cpsstudy.estimates import Estimate, bootstrap_counts
from cpsstudy.experiments.fault_run import FaultRun, decode_weekly_counts
from cpsstudy.imbalance.fault_data import PLANT_CLASSES
from cpsstudy.paths import get_results_directory
from cpsstudy.records import Record
from cpsstudy.runner import obtain

CLASS_NAMES = PLANT_CLASSES
DUMMIES = ["Always-normal", "Nearest-in-time"]
MIN_FORWARD_SAMPLES = 20  # in both training and test, for a class to be scored under `forward`
MIN_GAIN_OVER_DUMMY = 0.05  # in macro-F1, for a run to count as having learned

ScoreFunction = Callable[[np.ndarray], np.ndarray]  # from confusion counts to scores in [0, 1]


def plan_runs(**axes: Any) -> list[FaultRun]:
    """Return a run for each combination of `FaultRun`'s fields, each given as a value or a list.

    Under `weeks` there is a run for each fold, and the folds' seeds count up from the first seed.
    """
    choices = {name: v if isinstance(v, list | tuple) else [v] for name, v in axes.items()}
    runs = []
    for values in product(*choices.values()):
        run = FaultRun(**dict(zip(choices, values, strict=True)))
        if run.protocol != "weeks":
            runs.append(run)
        elif run.seed == choices.get("seed", [run.seed])[0]:
            folds = range(run.fault_data.folds)
            runs += [replace(run, fold=fold, seed=run.seed + fold) for fold in folds]
    return runs


def run_grid(runs: Sequence[FaultRun]) -> pd.DataFrame:
    """Load or compute the runs. The table has a row for each, with the folds of `weeks` pooled."""
    runs = list(dict.fromkeys(runs))
    for run in runs:  # an invalid window length is refused before anything is trained
        if not (get_results_directory() / run.record_name).is_file():  # validation imports torch
            make_model(run.method, run.make_settings(), run.fault_data.get_row_count(run.effort))
    fold_records: dict[FaultRun, list[Record]] = {}
    first_folds: dict[FaultRun, FaultRun] = {}
    for run, record in zip(runs, obtain(runs), strict=True):
        pooled_run = replace(run, fold=0, seed=0) if run.protocol == "weeks" else run
        first_fold = first_folds.setdefault(pooled_run, run)
        fold_records.setdefault(first_fold, []).append(record)
    return pd.DataFrame([_make_result_row(run, records) for run, records in fold_records.items()])


def select_rows(grid: pd.DataFrame, **values: Any) -> pd.DataFrame:
    """Return the rows in which each named column has the given value, or one of a given list."""
    for name, value in values.items():
        grid = grid[grid[name].isin(value if isinstance(value, list | tuple) else [value])]
    return grid


def align_trainings(grid: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """Make the rows of one split comparable, although some were trained more often than others.

    Args:
        grid: The rows to compare.
        reference: One method's rows under the same split, with several seeds or folds. It may be
            empty.

    Returns:
        The rows on the folds that all of them have. `bootstrap_score` gives a row that has a single
        training the variation between the trainings of `reference`.
    """
    fold_counts = grid.fold_counts.map(len)
    if fold_counts.nunique() > 1:
        rows = [
            _make_result_row(row.run, row.records[: fold_counts.min()]) for row in grid.itertuples()
        ]
        grid = pd.DataFrame(rows, grid.index)
    if reference.empty:
        return grid
    reference_counts = np.concatenate(list(reference.fold_counts))
    return grid.assign(reference_counts=[reference_counts] * len(grid))


def get_records(grid: pd.DataFrame) -> list[Record]:
    return [record for fold_records in grid.records for record in fold_records]


def bootstrap_score(grid: pd.DataFrame, score: ScoreFunction) -> np.ndarray:
    """Return a score, averaged over seeds and then over lengths, followed by 2,000 draws of it.

    A draw resamples the test weeks, and adds an error for the variation between trainings. That is
    estimated from the lengths if there are several, else from the seeds, else from the folds, else
    from the reference of `align_trainings`.
    Grids with the same test sets get the same random numbers, so their draws can be subtracted.
    """
    grid = grid.sort_values(["window_length", "seed"])
    counts = bootstrap_counts(np.concatenate(list(grid.weekly), axis=1))
    draws = score(np.stack(np.split(counts, len(grid), axis=1)))
    lengths = grid.window_length.to_numpy()
    if np.ptp(lengths):
        draws = np.stack([_nanmean(draws[lengths == length]) for length in np.unique(lengths)])
    replicates = draws[:, 0]
    if len(grid) == 1:  # the folds' jackknife pseudo-values, up to a constant
        fold_counts = grid.fold_counts.iloc[0]
        replicates = (1 - len(fold_counts)) * score(fold_counts.sum(axis=0) - fold_counts)
    mean_draws = _nanmean(draws)
    draw_count = len(mean_draws) - 1
    mean_draws[1:] += sample_mean_error(replicates, draw_count)
    row = grid.iloc[0]
    if len(replicates) == 1 and np.ndim(row.get("reference_counts")):
        scores = score(row.reference_counts)
        errors = np.sqrt(len(scores)) * sample_mean_error(scores, draw_count)
        # Each method and length gets its own order, since their trainings are independent.
        rng = np.random.default_rng([row.window_length, *row.method.encode()])
        mean_draws[1:] += 0 if row.method in DUMMIES else rng.permutation(errors)
    return mean_draws.clip(0, 1)


def sample_mean_error(replicates: np.ndarray, draw_count: int) -> np.ndarray:
    """Draw the error of the mean of n `replicates`: their standard error times a Student-t(n - 1).

    The draws are linear in `replicates`, so a difference of draws gives a paired t interval.
    """
    count = len(replicates)
    if count < 2:
        return np.zeros((draw_count, *replicates.shape[1:]))
    rng = np.random.default_rng(1)
    weights = rng.normal(size=(draw_count, count))
    weights /= np.sqrt(count * rng.chisquare(count - 1, size=(draw_count, 1)))
    return weights @ np.nan_to_num(replicates - _nanmean(replicates))


def bootstrap_f1(grid: pd.DataFrame, weighted: bool = False, classes: Classes = None) -> np.ndarray:
    """Return `bootstrap_score` of the macro or the `weighted` F1 over `classes`."""
    scored = np.concatenate(list(grid.classes)) if classes is None else classes
    return bootstrap_score(grid, lambda counts: average(counts, weighted=weighted, classes=scored))


def bootstrap_f1_by(
    grid: pd.DataFrame, by: str | list[str], weighted: bool = False
) -> pd.DataFrame:
    """Return a column of `bootstrap_f1` for each value of the column `by`."""
    groups = grid.groupby(by, sort=False)
    return pd.DataFrame({name: bootstrap_f1(rows, weighted) for name, rows in groups})


def estimate_f1(grid: pd.DataFrame, weighted: bool = False, classes: Classes = None) -> Estimate:
    return Estimate.from_samples(bootstrap_f1(grid, weighted, classes))


def find_best_lengths(grid: pd.DataFrame) -> list[int]:
    """Return the length with the best macro-F1, and those that it does not lead significantly."""
    f1 = bootstrap_f1_by(grid, "window_length")
    best = f1.iloc[0].idxmax()
    return sorted(length for length in f1 if Estimate.from_samples(f1[best] - f1[length]).low <= 0)


def format_f1(grid: pd.DataFrame, weighted: bool = False) -> str:
    """Format the mean F1 and its interval for a table. `format_footnote` explains the dagger."""
    return f"{estimate_f1(grid, weighted):.2f}" + ("†" if len(select_unlearned_runs(grid)) else "")


def make_f1_table(
    grid: pd.DataFrame, rows: str | list[str], columns: str, weighted: bool = False
) -> pd.DataFrame:
    """Return a pivot table of `format_f1`, indexed by the grid's columns `rows` and `columns`."""
    table = {
        name: {key: format_f1(runs, weighted) for key, runs in group.groupby(columns, sort=False)}
        for name, group in grid.groupby(rows, sort=False)
    }
    titles = [name.replace("_", " ").capitalize() for name in np.atleast_1d(rows)]
    return pd.DataFrame(list(table.values()), pd.Index(list(table)).set_names(titles))


def select_unlearned_runs(grid: pd.DataFrame) -> pd.DataFrame:
    """Return the runs, except dummies, that did no better than always predicting normal."""
    return grid[(grid.macro_f1 < grid.dummy_f1 + MIN_GAIN_OVER_DUMMY) & ~grid.method.isin(DUMMIES)]


def format_footnote(grid: pd.DataFrame) -> str:
    """Return the end of the caption for a table of `format_f1`."""
    dagger = " † A run did not learn: it did little or no better than always answering normal."
    return "Brackets hold 90% intervals." + (dagger if len(select_unlearned_runs(grid)) else "")


def compute_class_scores(grid: pd.DataFrame, metric: Metric = "f1") -> pd.Series:
    """Return each class's score, averaged over the rows. An absent class has NaN."""
    return pd.DataFrame([per_class(counts, metric) for counts in grid.counts]).mean()


def find_rarest_faults(grid: pd.DataFrame) -> list[int]:
    """Return the two faults with the fewest test samples, among those that have any."""
    support = pd.Series(grid.counts.sum().sum(axis=1)).drop(0)
    return sorted(support[support > 0].nsmallest(2).index)


def _make_result_row(run: FaultRun, fold_records: list[Record]) -> dict[str, Any]:
    results = [record.result for record in fold_records]
    fold_weekly = np.stack([decode_weekly_counts(result) for result in results])
    counts = fold_weekly.sum(axis=(0, 1))
    support = counts.sum(axis=1)
    classes = np.flatnonzero(support)
    if run.protocol == "forward":
        training_support = np.add(results[0]["train"], results[0]["validation"])
        classes = np.flatnonzero(np.minimum(training_support, support) >= MIN_FORWARD_SAMPLES)
    always_normal_counts = np.outer(support, np.arange(len(support)) == 0)
    leaked_fault_count = sum(sum(result["trained_on"][1:]) for result in results)
    row = asdict(run) | {
        "run": run,
        "data": run.fault_data.title,
        "split": run.fault_data.split_names[run.protocol],
        "class_names": results[0].get("classes", PLANT_CLASSES),
        "records": fold_records,
        "weekly": fold_weekly.sum(axis=0),
        "fold_counts": fold_weekly.sum(axis=1),
        "counts": counts,
        "classes": classes,
        "fault_leak": leaked_fault_count / max(support[1:].sum(), 1),
        "training_f1": np.mean([result.get("training_f1", np.nan) for result in results]),
        "dummy_f1": float(average(always_normal_counts, classes=classes)),
        "macro_f1": float(average(counts, classes=classes)),
    }
    for metric in ("precision", "recall", "f1"):
        row[f"weighted_{metric}"] = float(average(counts, metric, weighted=True, classes=classes))
    return row


def _nanmean(values: np.ndarray) -> np.ndarray:
    """Average over the first axis, ignoring NaN, and without a warning if all values are NaN."""
    return np.ma.filled(np.ma.masked_invalid(values).mean(axis=0), np.nan)
