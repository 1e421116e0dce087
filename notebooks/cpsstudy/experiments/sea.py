"""Jayaratne et al., sections 4.1 and 4.2: the SEA concepts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
lazy from river.drift import ADWIN
lazy from river.tree import HoeffdingTreeClassifier
lazy from sklearn.linear_model import LogisticRegression
lazy from sklearn.model_selection import cross_val_score
lazy from sklearn.tree import DecisionTreeClassifier

from cpslib.datasets import sea
from cpslib.datasets.download import DataSource
from cpslib.study.experiments.ikasl_run import all_layers, pack_events, trace
from cpsstudy.data import sea_file
from cpsstudy.drift.jayaratne import SEA_REPEATS, TRAINING_ROWS
from cpsstudy.drift.stream_datasets import SEA_SEEDS
from cpsstudy.experiments.ikasl_run import IKASLRun
from cpsstudy.records import Experiment, Result
lazy from cpslib import ClosedLoop

PUBLISHED_FILE = "Published file"
LABELLED_COLUMNS = [*sea.INPUTS, "label"]
# The retraining policies, which are also keys of a `SeaLoop` result.
NEVER = "Never"
ON_DRIFT = "On a drift, with the label"
ON_TIMER = "On a timer, as often"
WITH_MODEL_RECALL = "The same, taking models back"
DATA_DESCRIPTION = "simulated SEA streams"


@dataclass(frozen=True)
class _OnSea(IKASLRun):
    # The paper's last drift is at iteration 26, so it too had windows of about 2,000 rows.
    tolerance = 10_000

    def data(self) -> str:
        return DATA_DESCRIPTION


@dataclass(frozen=True)
class SeaDrifts(_OnSea):
    """Figs. 3 and 6 and Table 1: a trace of the first seed's stream, and every seed's events."""

    repeats: int = 1
    with_label: bool = False

    def seconds(self) -> float:
        return 1.0 + self.repeats

    def compute(self) -> Result:
        columns = LABELLED_COLUMNS if self.with_label else sea.INPUTS
        traces = []
        for seed in SEA_SEEDS:
            table = sea.generate_sea(self.repeats, seed=seed)
            detector = self.make_detector()
            layers = all_layers(detector, table[columns])
            traces.append(trace(layers, detector.events))
        return {
            "trace": traces[0],
            "events": [each["events"] for each in traces],
            "stops": [each["stop"] for each in traces],
        }

    def get_labels(self) -> np.ndarray:
        """Return each row's true concept."""
        return np.repeat(np.tile(range(len(sea.THRESHOLDS)), self.repeats), sea.CONCEPT_ROWS)


@dataclass(frozen=True)
class SeaFile(_OnSea):
    """The published file as a check on the generator: what changes in it, and the alarms."""

    def sources(self) -> list[DataSource]:
        return [sea_file.SOURCE]

    def data(self) -> str:
        return "Street and Kim's published file of simulated SEA data"

    def compute(self) -> Result:
        tables = {PUBLISHED_FILE: sea_file.load_sea(), "Generator": sea.generate_sea()}
        return {
            name: {
                "inputs": self._evaluate_columns(table, sea.INPUTS),
                "with label": self._evaluate_columns(table, LABELLED_COLUMNS),
            }
            for name, table in tables.items()
        }

    def _evaluate_columns(self, table: pd.DataFrame, columns: list[str]) -> Result:
        """Return the events, and the AUC with which a tree separates consecutive concepts."""
        tree = DecisionTreeClassifier(min_samples_leaf=200, random_state=0)
        auc_scores = []
        for concept in (1, 2, 3):
            pair = table[table.concept.isin([concept - 1, concept])]
            auc_scores.append(cross_val_score(tree, pair[columns], pair.concept, scoring="roc_auc"))
        events = self.make_detector().update_many(table[columns])
        return {"auc": np.mean(auc_scores, axis=1).round(3), "events": pack_events(events)}


@dataclass(frozen=True)
class SeaLoop(_OnSea):
    """Fig. 4: logistic regression in the closed loop, under each policy for retraining.

    With `uneven`, the concepts come three times and last 12,000 to 30,000 rows each, so that no
    timer can coincide with their changes.
    """

    uneven: bool = False

    def seconds(self) -> float:
        return 12.0 if self.uneven else 4.0

    def compute(self) -> Result:
        runs = [self.run_policies(self._generate_stream(seed)) for seed in SEA_SEEDS]
        return {
            name: {
                "curves": [] if self.uneven else [run[name]["curve"] for run in runs],
                "accuracy": [run[name]["accuracy"] for run in runs],
                "retrained": [run[name]["retrained"] for run in runs],
            }
            for name in runs[0]
        }

    def _generate_stream(self, seed: int) -> pd.DataFrame:
        if not self.uneven:
            return sea.generate_sea(seed=seed)
        table = sea.generate_sea(SEA_REPEATS, concept_rows=30_000, seed=seed)
        lengths_in_thousands = np.random.default_rng(seed).integers(12, 31, len(table) // 30_000)
        kept = table.index % 30_000 < np.repeat(1000 * lengths_in_thousands, 30_000)
        return table[kept].reset_index(drop=True)

    def run_policies(self, table: pd.DataFrame) -> Result:
        on_drift = run_closed_loop(table, LABELLED_COLUMNS, detector=self.make_detector())
        period = (len(table) - TRAINING_ROWS) // (len(on_drift["retrained"]) + 1) + 1
        return {
            NEVER: run_closed_loop(table, []),
            "On a drift, inputs alone": run_closed_loop(
                table, sea.INPUTS, detector=self.make_detector()
            ),
            ON_DRIFT: on_drift,
            WITH_MODEL_RECALL: run_closed_loop(
                table, LABELLED_COLUMNS, detector=self.make_detector(), recall=True
            ),
            ON_TIMER: run_closed_loop(table, [], every=period),
        }


def run_closed_loop(table: pd.DataFrame, detector_columns: list[str], **policy: Any) -> Result:
    """Predict a stream in the closed loop. Any detector sees only `detector_columns`."""
    X = table[sea.INPUTS].to_numpy()
    y = table.label.to_numpy()
    loop = ClosedLoop(LogisticRegression(), memory=TRAINING_ROWS, **policy)
    is_correct = loop.run(X, y, watch=table[detector_columns]).to_numpy() == y[TRAINING_ROWS:]
    return {
        "curve": is_correct.reshape(-1, TRAINING_ROWS).mean(axis=1),
        "accuracy": round(is_correct.mean(), 4),
        "retrained": [action.row for action in loop.actions[1:] if action.kind == "trained"],
    }


@dataclass(frozen=True)
class SeaSupervised(Experiment):
    """Fig. 5, with river for MOA: a Hoeffding tree that restarts when ADWIN sees its error rise."""

    def data(self) -> str:
        return DATA_DESCRIPTION

    def compute(self) -> Result:
        table = sea.generate_sea(SEA_REPEATS)
        tree = HoeffdingTreeClassifier()
        adwin = ADWIN()
        is_correct = []
        alarms = []
        for row, (x, y) in enumerate(
            zip(table[sea.INPUTS].to_dict("records"), table.label, strict=True)
        ):
            is_correct.append(tree.predict_one(x) == y)
            error_before = adwin.estimation
            adwin.update(not is_correct[-1])
            if adwin.drift_detected and adwin.estimation > error_before:
                tree = tree.clone()
                adwin = adwin.clone()
                alarms.append(row)
            tree.learn_one(x, y)
        return {"curve": np.reshape(is_correct, (-1, TRAINING_ROWS)).mean(axis=1), "alarms": alarms}
