"""A fault model on held-out periods of a plant."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cpslib.datasets.download import DataSource
from cpslib.faults.scores import average, confusion
from cpslib.faults.splits import DAY, FIRST_SCORED_ROW, FOLDS, WEEK, make_split
from cpsstudy.experiments.fault_run import PLANT_CLASS_COUNT
from cpsstudy.imbalance import plants
from cpsstudy.imbalance.alarms import alarm_table
from cpsstudy.imbalance.thresholds import compute_histogram
from cpsstudy.imbalance.variants import make_variant
from cpsstudy.records import Experiment, Result

F1_TOLERANCE = 0.08  # of macro-F1: a rerun on another machine acts like another seed
MONTH = 4 * WEEK
SHORT_PLANTS = (31, "simulated")  # under 20,000 rows


def compare_confusion_counts(recorded: list, fresh: list) -> list[str]:
    """List how two stacks of confusion matrices differ by more than another seed would cause."""
    old_counts = np.array(recorded)
    new_counts = np.array(fresh)
    if not np.array_equal(old_counts.sum(axis=2), new_counts.sum(axis=2)):
        return ["other rows were scored"]
    old_f1 = average(old_counts.sum(axis=0))
    new_f1 = average(new_counts.sum(axis=0))
    if abs(old_f1 - new_f1) <= F1_TOLERANCE:
        return []
    return [f"macro F1 was {old_f1:.3f}, and is now {new_f1:.3f}"]


@dataclass(frozen=True)
class HeldOut(Experiment):
    """`protocol` is `weeks`, `forward`, or `monthly`, which is `forward` with retraining."""

    variant: str
    plant: int | str = 31
    protocol: str = "weeks"
    seed: int = 0

    @property
    def recipe(self) -> int:  # type: ignore[override]
        """The version. Version 3 changed the default model, but only on the long plants."""
        is_default = self.variant in ("told nothing", "Pooled-trees")
        return 3 if is_default and self.plant not in SHORT_PLANTS else 2

    def sources(self) -> list[DataSource]:
        return plants.get_sources(self.plant)

    def data(self) -> str:
        return plants.describe_plant(self.plant)

    def seconds(self) -> float:
        plant_31_seconds = 10 if self.protocol == "forward" else 40
        return plant_31_seconds * (1 if self.plant in SHORT_PLANTS else 5)

    def compute(self) -> Result:
        plant = plants.load_plant(self.plant)
        start_time = time.process_time()
        X = plant.readings.to_numpy()
        y = plant.labels
        probabilities = np.zeros((len(y), PLANT_CLASS_COUNT))
        y_pred = np.full(len(y), -1)
        for train, test in generate_folds(self.protocol, y):
            model = make_variant(self.variant, plant, self.seed)
            model.fit(np.where(train[:, None], X, np.nan), np.where(train, y, np.nan))
            assessment = model.assess(X)
            y_pred[test] = assessment.labels[test]
            probabilities[np.ix_(test, model.classes_.astype(int))] = assessment.probabilities[test]
        timings = {"cpu": time.process_time() - start_time}
        return summarize_predictions(y, y_pred, probabilities) | {"timings": timings}

    def differences(self, recorded: Result, fresh: Result) -> list[str]:
        return compare_confusion_counts(recorded["weekly"], fresh["weekly"])


def generate_folds(protocol: str, y: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield, for each model to train, masks of its training rows and of its test rows."""
    rows = np.arange(len(y))
    if protocol == "weeks":
        for fold in range(FOLDS):
            yield make_split("weeks", y, fold=fold).readable, rows // WEEK % FOLDS == fold
        return
    first_test_row = make_split("forward", y).readable.sum()
    period = {"forward": len(y), "monthly": MONTH}[protocol]
    for start in range(first_test_row, len(y), period):
        yield rows < start, (rows >= start) & (rows < start + period)


def summarize_predictions(y: np.ndarray, y_pred: np.ndarray, probabilities: np.ndarray) -> Result:
    """Score every second step, as for the paper's methods, and count alarms at every step."""
    rows = np.arange(len(y))
    is_tested = y_pred >= 0
    scored = rows[is_tested & (rows >= FIRST_SCORED_ROW) & (rows % 2 == 0)]
    y_true = y[is_tested]
    probabilities = probabilities[is_tested]
    histograms = [compute_histogram(1 - probabilities[:, 0], y_true > 0)]  # of any fault
    for code in range(1, PLANT_CLASS_COUNT):
        histograms.append(compute_histogram(probabilities[:, code], y_true == code))
    alarms = alarm_table(y_true, y_pred[is_tested], rows_per_day=DAY)
    return {
        "weekly": confusion(y[scored], y_pred[scored], PLANT_CLASS_COUNT, scored // WEEK),
        "before": np.bincount(y[~is_tested][::2], minlength=PLANT_CLASS_COUNT),
        "steps": len(y_true),
        "alarms": alarms.reset_index().round(3).replace(np.nan, None).to_dict("list"),
        "histograms": np.round(histograms, 2),
    }
