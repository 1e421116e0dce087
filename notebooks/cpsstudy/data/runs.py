"""Benchmarks of fault diagnosis: labelled runs of a machine, and the folds that test them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from zipfile import ZipFile

import numpy as np
import pandas as pd
lazy from sklearn.model_selection import StratifiedGroupKFold

from cpsstudy.data import sources

NEVER_TESTED = -1
SKAB_FOLDS = 3
# SKAB's README says which fault each file shows: by its directory, or by its number under `other`.
SKAB_FAULTS = {
    "inlet closed": ["valve1/"],
    "outlet closed": ["valve2/"],
    "leak": [f"other/{run}." for run in (1, 2, 3, 4)],
    "rotor imbalance": [f"other/{run}." for run in (5, 6, 7, 8, 9)],
    "more water": ["other/10.", "other/11."],
    "cavitation": ["other/12.", "other/13."],
    "hot water": ["other/14."],
}
HYDRAULIC_SECONDS = 10  # averaged into one row
TEP_SIGNALS = 52
TEP_HEALTHY_ROWS = 160  # at the start of each test file


@dataclass(frozen=True, eq=False)
class LabelledRuns:
    """Runs of a machine, one after another. A run is a recording without a break.

    Each array has a value for each row of `readings`: `labels` is its index in `classes`, where 0
    is normal, `runs` counts from 0, and `test_fold` is the fold that tests it.
    """

    readings: pd.DataFrame
    labels: np.ndarray
    runs: np.ndarray
    test_fold: np.ndarray
    classes: Sequence[str]

    def iter_folds(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the training and test indices of each fold."""
        for fold in range(self.test_fold.max() + 1):
            yield np.flatnonzero(self.test_fold != fold), np.flatnonzero(self.test_fold == fold)


def assign_folds_by_run(labels: np.ndarray, runs: np.ndarray, fold_count: int) -> np.ndarray:
    """Return each row's test fold, keeping `runs` whole and stratifying by `labels`."""
    test_fold = np.empty(len(labels), dtype=np.int64)
    for fold, (_, test) in enumerate(StratifiedGroupKFold(fold_count).split(labels, labels, runs)):
        test_fold[test] = fold
    return test_fold


@cache
def load_skab() -> LabelledRuns:
    """A real pump rig: one healthy run, and 34 in which one of seven faults comes and goes."""
    files = read_skab()
    labels = np.concatenate([_make_skab_labels(name, table) for name, table in files.items()])
    readings, runs = _concatenate_runs([table.drop(columns="anomaly") for table in files.values()])
    folds = assign_folds_by_run(labels, runs, SKAB_FOLDS)
    return LabelledRuns(readings, labels, runs, folds, ["normal", *SKAB_FAULTS])


def read_skab() -> dict[str, pd.DataFrame]:
    """Each file's eight signals and its column `anomaly`, by names such as `valve1/0.csv`."""
    tables = {}
    with ZipFile(sources.SKAB.fetch_file()) as archive:
        for name in sources.SKAB.parts:
            table = pd.read_csv(archive.open(name), sep=";")
            table["anomaly"] = table.get("anomaly", 0)  # the healthy run has no labels
            unused = ["datetime", "changepoint"]
            tables[name.removeprefix("data/")] = table.drop(columns=unused, errors="ignore")
    return tables


@cache
def load_hydraulic() -> LabelledRuns:
    """A real hydraulic rig whose pump leaks. Each of the cooler's three conditions is a run."""
    with ZipFile(sources.HYDRAULIC.fetch_file()) as archive:
        profile = np.loadtxt(archive.open("data/profile.txt"), dtype=np.int64)
        readings = pd.DataFrame(
            {
                sensor: np.loadtxt(archive.open(name)).reshape(-1, HYDRAULIC_SECONDS).mean(axis=1)
                for sensor, name in sources.HYDRAULIC_SENSORS.items()
            }
        )
    cooler, _, leak, *_ = profile.repeat(len(readings) // len(profile), axis=0).T
    runs = pd.factorize(cooler)[0]
    return LabelledRuns(readings, leak, runs, runs, ["normal", "weak leak", "severe leak"])


@cache
def load_tep() -> LabelledRuns:
    """The simulated Tennessee Eastman plant: a run to train on and one to test, for each class."""
    tables = []
    labels = []
    with ZipFile(sources.TEP.fetch_file()) as archive:
        for suffix, healthy_rows in (("", 0), ("_te", TEP_HEALTHY_ROWS)):
            for fault in sources.TEP_CLASSES:
                values = np.loadtxt(archive.open(f"d{fault:02}{suffix}.dat"))
                table = pd.DataFrame(values if values.shape[1] == TEP_SIGNALS else values.T)
                tables.append(table.rename(columns=lambda column: f"x{column + 1}"))
                labels.append(np.where(table.index < healthy_rows, 0, fault))
    readings, runs = _concatenate_runs(tables)
    folds = np.where(runs < len(sources.TEP_CLASSES), NEVER_TESTED, 0)
    classes = [f"fault {fault}" if fault else "normal" for fault in sources.TEP_CLASSES]
    return LabelledRuns(readings, np.concatenate(labels), runs, folds, classes)


def _make_skab_labels(name: str, table: pd.DataFrame) -> np.ndarray:
    matches = (name.startswith(tuple(prefixes)) for prefixes in SKAB_FAULTS.values())
    fault = next((code for code, is_match in enumerate(matches, 1) if is_match), 0)
    return fault * table.anomaly.to_numpy(np.int64)


def _concatenate_runs(tables: list[pd.DataFrame]) -> tuple[pd.DataFrame, np.ndarray]:
    runs = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    return pd.concat(tables, ignore_index=True), runs
