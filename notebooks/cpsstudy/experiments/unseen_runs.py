"""Fault models on held-out runs of a machine, and on faults that training lacked."""

import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
lazy from sklearn.ensemble import IsolationForest
lazy from sklearn.metrics import roc_auc_score

from cpslib.datasets.download import DataSource
from cpslib.faults.baselines import compute_rolling_statistics
from cpslib.faults.classifier import FaultClassifier
from cpslib.faults.runs import Runs
from cpslib.faults.scores import confusion
from cpsstudy.data import runs as loaders
from cpsstudy.data import sources
from cpsstudy.experiments.held_out import F1_TOLERANCE, compare_confusion_counts
from cpsstudy.imbalance.alarms import alarm_table
from cpsstudy.imbalance.reliance import signals
from cpsstudy.records import Experiment, Result

BENCHMARKS = {
    "skab": (loaders.load_skab, sources.SKAB, "SKAB pump rig"),
    "hydraulic": (loaders.load_hydraulic, sources.HYDRAULIC, "UCI hydraulic rig"),
    "tep": (loaders.load_tep, sources.TEP, "simulated Tennessee Eastman process"),
}
FALSE_POSITIVE_RATE = 0.02  # the fraction of normal test rows that the isolation forest may flag


@dataclass(frozen=True)
class BenchmarkExperiment(Experiment):
    dataset: str
    seed: int = 0

    def sources(self) -> list[DataSource]:
        return [BENCHMARKS[self.dataset][1]]

    def data(self) -> str:
        return BENCHMARKS[self.dataset][2]

    def load(self) -> loaders.LabelledRuns:
        return BENCHMARKS[self.dataset][0]()


@dataclass(frozen=True)
class UnseenRuns(BenchmarkExperiment):
    """Any method of `FaultClassifier`, given only the readings, the labels and the runs."""

    method: str = "Pooled-trees"

    def compute(self) -> Result:
        data = self.load()
        start_time = time.process_time()
        X = data.readings.to_numpy()
        y = data.labels
        y_pred = np.full(len(y), -1)
        for train, test in data.iter_folds():
            model = FaultClassifier(self.method, normal=0, progress=False, random_state=self.seed)
            model.fit(X[train], y[train], groups=data.runs[train])
            y_pred[test] = model.predict(X[test], groups=data.runs[test])
        counts = confusion(y[y_pred >= 0], y_pred[y_pred >= 0], len(data.classes))
        return {"counts": [counts], "timings": {"cpu": time.process_time() - start_time}}

    def differences(self, recorded: Result, fresh: Result) -> list[str]:
        return compare_confusion_counts(recorded["counts"], fresh["counts"])


@dataclass(frozen=True)
class FaultByFault(BenchmarkExperiment):
    """The default's alarms for each fault, and the signals that it relies on."""

    def seconds(self) -> float:
        return 40.0

    def compute(self) -> Result:
        data = self.load()
        X = data.readings
        y = data.labels
        y_pred = np.full(len(y), -1)
        drops = []
        for train, test in data.iter_folds():
            model = FaultClassifier(normal=0, random_state=self.seed)
            model.fit(X.iloc[train], y[train], groups=data.runs[train])
            y_pred[test] = model.predict(X.iloc[test], groups=data.runs[test])
            drops.append(signals(model, X.iloc[test], y[test], data.runs[test]))
        is_tested = y_pred >= 0
        table = alarm_table(y[is_tested], y_pred[is_tested], groups=data.runs[is_tested])
        mean_drops = pd.concat(drops).groupby(level=0).mean().round(2)
        return {
            "rows": is_tested.sum(),
            "classes": list(data.classes),
            "alarms": table.reset_index().replace(np.nan, None).to_dict("list"),
            "signals": {data.classes[code]: row.to_dict() for code, row in mean_drops.iterrows()},
        }

    def differences(self, recorded: Result, fresh: Result) -> list[str]:
        return super().differences(*({"n": r["alarms"]["episodes"]} for r in (recorded, fresh)))


@dataclass(frozen=True)
class NewFaults(BenchmarkExperiment):
    """Each fault in turn is left out of training. Are its rows then unfamiliar?"""

    def seconds(self) -> float:
        return 250.0

    def compute(self) -> Result:
        data = self.load()
        X = data.readings.to_numpy()
        y = data.labels
        is_normal = (data.test_fold >= 0) & (y == 0)
        outlier_scores = compute_isolation_scores(data, self.seed)
        threshold = np.quantile(outlier_scores[is_normal], 1 - FALSE_POSITIVE_RATE)
        results = []
        for fault in range(1, len(data.classes)):
            distances = np.zeros(len(y))
            predicts_normal = np.zeros(len(y), dtype=bool)
            for train, test in data.iter_folds():
                labels = np.where(y[train] == fault, np.nan, y[train])
                model = FaultClassifier(normal=0, random_state=self.seed)
                model.fit(X[train], labels, groups=data.runs[train])
                assessment = model.assess(X[test], data.runs[test])
                distances[test] = assessment.unfamiliarity
                predicts_normal[test] = assessment.labels == 0
            is_new = (data.test_fold >= 0) & (y == fault)
            is_compared = is_new | is_normal
            results.append(
                {
                    "fault": data.classes[fault],
                    "healthy_unknown": np.mean(distances[is_normal] > 1),
                    "unknown": np.mean(distances[is_new] > 1),
                    "called_normal": np.mean(predicts_normal[is_new]),
                    "still_normal": np.mean(predicts_normal[is_new] & (distances[is_new] <= 1)),
                    "auc": roc_auc_score(is_new[is_compared], distances[is_compared]),
                    "forest_unknown": np.mean(outlier_scores[is_new] > threshold),
                    "forest_auc": roc_auc_score(is_new[is_compared], outlier_scores[is_compared]),
                }
            )
        return {"faults": results}

    def differences(self, recorded: Result, fresh: Result) -> list[str]:
        old_auc, new_auc = (np.mean([f["auc"] for f in r["faults"]]) for r in (recorded, fresh))
        if abs(old_auc - new_auc) <= F1_TOLERANCE:
            return []
        return [f"AUC was {old_auc:.3f}, and is now {new_auc:.3f}"]


def compute_isolation_scores(data: loaders.LabelledRuns, seed: int) -> np.ndarray:
    """Score each test row with an isolation forest on the normal rows' rolling statistics."""
    runs = Runs.gather(data.readings.to_numpy(), data.runs)[0]
    rows = np.arange(len(data.runs))
    table = np.nan_to_num(runs.extract_features(compute_rolling_statistics, rows))
    scores = np.zeros(len(table))
    for train, test in data.iter_folds():
        forest = IsolationForest(random_state=seed).fit(table[train[data.labels[train] == 0]])
        scores[test] = -forest.score_samples(table[test])
    return scores
